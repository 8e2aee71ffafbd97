"""FEEL, the expression language of DMN and of most decision sheets."""
