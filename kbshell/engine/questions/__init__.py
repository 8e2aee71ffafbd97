"""Choosing what a consultation asks next."""
