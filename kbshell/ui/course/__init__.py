"""The course in a browser, with examples that run."""
