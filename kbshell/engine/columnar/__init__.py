"""Runs a block of cases at a time. A set of cases is the bits of an integer, and values are numpy arrays."""

from kbshell.engine.columnar.frames import run_table

__all__ = ["run_table"]
