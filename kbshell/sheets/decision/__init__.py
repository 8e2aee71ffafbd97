"""Decision tables: a heading row, then a rule a row."""
