"""Text encoders: finding a model, converting it once, and running it."""
