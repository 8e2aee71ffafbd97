import pytest

import kbshell
from kbshell import model as m
from kbshell.language.writer import write_model

BASE = """language "ru"

attribute income: number
    called "доход"
"""


def test_the_language_and_a_name_for_people_are_written_back():
    model = kbshell.parse(BASE).model
    assert (model.language, model.attribute["income"].called) == ("ru", "доход")
    assert write_model(model) == BASE


def test_a_language_goes_by_its_code():
    with pytest.raises(kbshell.KBError, match="goes by its code"):
        kbshell.parse('language "Russian"')


def test_braces_that_name_no_attribute_stay_in_a_reason():
    parts = m.worded("{income} of {`a b`} in {x}", {"income", "a b"}).parts
    assert parts == (m.Ref("income"), " of ", m.Ref("a b"), " in ", "{x}")
