"""Reading workbooks: their values, and for each file format what the values do not show."""
