"""The consultation at a prompt, or from a pipe."""
