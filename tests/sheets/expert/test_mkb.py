import pytest

import kbshell
from kbshell.authoring.exporting import export
from tests.sheets.importing.sketches import SAMPLES, knowledge, said


def imported(tmp_path, text):
    (tmp_path / "base.mkb").write_bytes(text.encode())
    return kbshell.import_sheet(tmp_path / "base.mkb")


def test_a_file_as_people_leave_it(tmp_path):
    kb = imported(
        tmp_path,
        "\r\n\r\nAsk these:\r\n 1. Fever? \r\n2. Cough?\r\nNever used\r\n \r\n"
        '"Flu, severe", 0.000001, 2,1,0 , 1,.9,.1, 999\r\nCold, mild,0.9,1, 0.2,0.3,\r\nTwin,0.9,1,0.2,0.3\r\nBare,.2',
    )
    assert kb.model.title is None
    assert kb.inputs == ("Fever?", "Cough?", "Never used")
    assert knowledge(kb) == {
        "Flu, severe": (0.000001, {"Fever?": (0.9, 0.1), "Cough?": (1, 0)}),
        "Cold, mild": (0.9, {"Fever?": (0.2, 0.3)}),
        "Twin": (0.9, {"Fever?": (0.2, 0.3)}),
        "Bare": (0.2, {}),
    }
    assert said(kb, "No outcome uses 'Never used'")
    assert said(kb, "'Cold, mild', 'Twin' apart")


def test_a_question_named_twice_counts_twice(tmp_path):
    kb = imported(tmp_path, "About\n\nmore\n\nQuestions\nFever?\n\nFlu,0.5,1,0.9,0.1,1,0.9,0.1")
    assert kb.run({"Fever?": True}).probabilities("outcome")["Flu"] == pytest.approx(81 / 82)
    assert said(kb, "base.mkb:8", "warning", "twice")
    assert kb.model.title == "About more"


def test_every_bad_line_is_reported(tmp_path):
    with pytest.raises(kbshell.KBError) as caught:
        imported(tmp_path, "T\n\nQ\nFever?\n\nA,0.1,2,0.5,0.5\nB,0.1,1,1.5,0.5\nC,0.1,1,0.5\nD,0.1\nD,0.2")
    assert [each.place.line for each in caught.value.diagnostics] == [6, 7, 8, 10]


@pytest.mark.parametrize(("text", "cause"), [("\x01\x17abc", "encrypted"), ("", "expected"), ("A,0.1", "expected")])
def test_what_is_no_mkb_file(tmp_path, text, cause):
    with pytest.raises(kbshell.KBError, match=cause):
        imported(tmp_path, text)


def test_export_is_in_the_programs_own_encoding(tmp_path):
    kb = kbshell.import_sheet(SAMPLES / "music.mkb")
    export(kb, tmp_path / "out.mkb")
    assert "Шансон,0.1, 1,0.5,0.5, 2," in (tmp_path / "out.mkb").read_bytes().decode("cp1251")
    assert kbshell.import_sheet(tmp_path / "out.mkb").model == kb.model


def test_export_keeps_other_scripts_and_small_numbers(tmp_path):
    kb = kbshell.parse(
        'attribute a: boolean\n ask "1. Có sốt không?"\nattribute b: boolean\n ask "Ho, 1"\nattribute x: Cúm | "2"\n'
        'hypothesis x = Cúm\n prior 1e-7 (a, 1, 0)\nhypothesis x = "2"\n prior 1 (b, 0.5, 0.25)'
    )
    assert "UTF-8" in export(kb, tmp_path / "out.mkb")[-1]
    assert "0.0000001" in (tmp_path / "out.mkb").read_text("utf-8")
    assert knowledge(kbshell.import_sheet(tmp_path / "out.mkb")) == knowledge(kb)


@pytest.mark.parametrize(("base", "reason"), [("car", "without hypotheses"), ("hybrid", "rules .'is_hot'")])
def test_a_base_that_does_not_fit_is_refused(tmp_path, base, reason):
    with pytest.raises(kbshell.KBError, match=reason):
        export(kbshell.load(base), tmp_path / "out.mkb")
    assert not list(tmp_path.iterdir())


def test_an_outcome_may_run_over_several_lines(tmp_path):
    kb = imported(tmp_path, "T\n\nQ:\nA?\nB?\n\nFlu,0.1,\n1,0.9,0.1,2,0.8,\n0.3\n999\n404,0.2,1,0.5,0.4\n2,0.6,0.7")
    assert knowledge(kb) == {
        "Flu": (0.1, {"A?": (0.9, 0.1), "B?": (0.8, 0.3)}),
        "404": (0.2, {"A?": (0.5, 0.4), "B?": (0.6, 0.7)}),
    }
