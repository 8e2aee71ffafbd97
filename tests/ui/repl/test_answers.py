import pytest

from kbshell import Answer, KBError
from kbshell.model import Attribute, Kind
from kbshell.ui.repl.answers import read_answer

FLAG = Attribute("flag", Kind.BOOLEAN)
COLOUR = Attribute("colour", Kind.CHOICE, ("red", "blue"))
SIGNS = Attribute("signs", Kind.MANY, ("smoke", "noise", "leak"))
DOORS = Attribute("doors", Kind.CHOICE, ("2", "4", "more"))


@pytest.mark.parametrize(
    ("attribute", "typed", "answer"),
    [
        (FLAG, " Да ", Answer(True)),
        (FLAG, "1", Answer(True)),
        (FLAG, "0", Answer(False)),
        (FLAG, "+1", Answer(True, 0.2)),
        (FLAG, "3", Answer(True, 0.6)),
        (FLAG, "-5", Answer(False)),
        (FLAG, "+0", None),
        (FLAG, "?", None),
        (FLAG, "no certainty 80%", Answer(False, 0.8)),
        (COLOUR, "2 certainty 0,5", Answer("blue", 0.5)),
        (SIGNS, "1, 3", Answer(frozenset(("smoke", "leak")))),
        (SIGNS, "none", Answer(frozenset())),
        (DOORS, "2", Answer("2")),
    ],
)
def test_answers(attribute, typed, answer):
    assert read_answer(attribute, typed) == answer


@pytest.mark.parametrize(
    ("attribute", "typed"),
    [(FLAG, "6"), (FLAG, ""), (FLAG, "y certainty 2"), (COLOUR, "3"), (COLOUR, "0"), (COLOUR, "1 2"), (DOORS, "1")],
)
def test_what_is_no_answer(attribute, typed):
    with pytest.raises(KBError):
        read_answer(attribute, typed)
