"""A base with lists as one flat plan, in which each slot belongs to the case or to each thing of one list."""
