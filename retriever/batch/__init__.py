"""Normalize an input of any size: a chunk at a time, in constant memory, and resumably. See docs/large-inputs.md."""
