"""The language server, which editors talk to over standard input and output."""
