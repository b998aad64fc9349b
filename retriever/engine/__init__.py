"""What an index holds, how it is built, and the stages that take a text to its result. Start at `pipeline.py`."""
