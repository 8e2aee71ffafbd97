"""Pictures of a base, of its learned rules, and of a proof."""
