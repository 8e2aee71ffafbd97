"""Learning into a base that already exists."""
