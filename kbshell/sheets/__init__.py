"""Tables, workbooks and other files that people bring."""
