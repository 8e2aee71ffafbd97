"""Lists in columns: a list is the row of each thing's parent, and an aggregate a reduction over runs of rows."""
