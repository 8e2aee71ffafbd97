"""The grammar of the language, and its syntax file for editors."""
