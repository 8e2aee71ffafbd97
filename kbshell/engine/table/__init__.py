"""Runs a column of cases at a time: one bit a case, in numpy arrays."""

from kbshell.engine.table.frames import run_table

__all__ = ["run_table"]
