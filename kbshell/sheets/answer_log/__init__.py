"""The answer log: one row a consultation, in a workbook or a CSV file that `kbshell run` can replay."""

from kbshell.sheets.answer_log.appending import append_to_log, check_log
from kbshell.sheets.answer_log.pending import pending_note
from kbshell.sheets.answer_log.reading import read_log

__all__ = ["append_to_log", "check_log", "pending_note", "read_log"]
