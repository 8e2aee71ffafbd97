"""Cases with lists: read as trees of things, and run by loops, by columns, or unrolled into a flat plan."""
