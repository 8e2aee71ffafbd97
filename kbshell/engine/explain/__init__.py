"""Explanations, read from the record of a case."""
