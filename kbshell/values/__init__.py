"""Values as people type them and read them, for the prompt, a cell, a form and the API alike."""

from kbshell.values.cells import BadValue, Fault, is_blank
from kbshell.values.names import CERTAINTY, match_certainties, match_headings, match_name
from kbshell.values.numbers import read_number
from kbshell.values.reading import read_boolean, read_value, read_values
from kbshell.values.showing import cell_text, show_value
from kbshell.values.spelling import Spelling

__all__ = [
    "CERTAINTY",
    "BadValue",
    "Fault",
    "Spelling",
    "cell_text",
    "is_blank",
    "match_certainties",
    "match_headings",
    "match_name",
    "read_boolean",
    "read_number",
    "read_value",
    "read_values",
    "show_value",
]
