"""One entry for each function, operator and comparison. The checker, the editor and every back end read this table."""

from kbshell.core.functions.calendar import CALENDAR
from kbshell.core.functions.forms import Algebra, Form, Function
from kbshell.core.functions.numeric import NUMERIC
from kbshell.core.functions.operators import OPERATORS, TO_APPROXIMATE, TO_EXACT, TO_WHOLE
from kbshell.core.functions.text import MOST_CHARACTERS, TEXTUAL

__all__ = [
    "FUNCTIONS", "MOST_CHARACTERS", "OPERATORS", "TO_APPROXIMATE", "TO_EXACT", "TO_WHOLE", "Algebra", "Form",
    "Function",
]  # fmt: skip

FUNCTIONS = NUMERIC | CALENDAR | TEXTUAL
