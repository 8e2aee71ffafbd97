"""Text to model, and model to text."""
