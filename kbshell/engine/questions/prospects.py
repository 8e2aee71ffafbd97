"""What a live slot waits for."""

from typing import NamedTuple

from kbshell import model as m
from kbshell.engine.plan import Clause
from kbshell.engine.questions.outline import Key
from kbshell.engine.questions.ranks import Values


class Want(NamedTuple):
    """What a clause, a piece of evidence or the `if` of a question waits for, in written order.

    It `leads` unless another of the slot's wants is to be met first.
    """

    reason: Clause | m.Condition
    needs: list[Key]
    leads: bool


class Prospect(NamedTuple):
    """Of a live slot: whether it may be asked, and the values that it may come to have, if those can be listed."""

    wants: list[Want]
    askable: bool = False
    values: Values | None = None
