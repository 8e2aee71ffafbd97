import csv
import io
import random
import shutil
from pathlib import Path

import openpyxl
import pytest

import kbshell
from kbshell.sheets.answer_log import append_to_log
from tests.sheets.expert.layouts import LAYOUTS, random_sample
from tests.sheets.importing.sketches import SAMPLES, knowledge, said
from tests.sheets.workbooks import make_workbook, resave_all

MUSIC = ["music_triples.xlsx", "music_pairs.xlsx", "music_long.csv", "music.mkb"]


def figures(kb):
    return [(prior, list(triples.values())) for prior, triples in knowledge(kb).values()]


def after_all_yes(kb):
    by_outcome = kb.run(dict.fromkeys(kb.inputs, True)).probabilities(kb.goals[0])
    return [by_outcome[hypothesis.value] for hypothesis in kb.model.hypotheses]


@pytest.mark.parametrize("name", MUSIC)
def test_a_sample_holds_the_bundled_base(name):
    kb = kbshell.import_sheet(SAMPLES / name)
    assert figures(kb) == figures(kbshell.load("music"))
    assert after_all_yes(kb)[3] == pytest.approx(0.125)
    assert said(kb, "8 outcomes, 10 questions, 80 triples")
    assert not said(kb, "Assumed")
    assert kbshell.parse(kb.text).model == kb.model


def test_py_alone_gives_pn_and_says_so():
    kb = kbshell.import_sheet(SAMPLES / "music_yes_only.xlsx")
    assert after_all_yes(kb)[3] == pytest.approx(0.066667, abs=1e-6)
    assert said(kb, "Assumed", "Pn is 1 - Py")


def test_the_log_in_a_workbook_replays_and_grows_with_the_base_from_it(kbshell_cli):
    shutil.copy(SAMPLES / "music_triples.xlsx", "book.xlsx")
    assert kbshell_cli("import", "book.xlsx", "-o", "book.kb").exit_code == 0
    kb = kbshell.load("book.kb")
    answers = dict.fromkeys(kb.inputs, True)
    assert append_to_log("book.xlsx", kb.run(answers), answers, "Имя4") == []
    rows = list(csv.DictReader(io.StringIO(kbshell_cli("run", "book.kb", "book.xlsx").stdout)))
    assert [row["Результат"] for row in rows] == ["Рэп", "Классика", "Электро", "Рэп"]
    assert [row["Результат (concluded)"] for row in rows] == [row["Результат"] for row in rows]
    assert kbshell_cli("import", "book.xlsx").stdout == kbshell.load("book.kb").text


@pytest.mark.parametrize("name", ["music_triples.xlsx", "music_pairs.xlsx", "music_yes_only.xlsx"])
def test_a_sample_shifted_transposed_and_retitled(tmp_path, name):
    rows = list(openpyxl.load_workbook(SAMPLES / name).worksheets[-1].values)
    turned = [[None, None, *column] for column in zip(*rows, strict=True)]
    path = make_workbook(tmp_path / name, Лист1=[["Bảng chuyên gia"], [], *turned, [], ["Ghi chú: bản nháp"]])
    assert knowledge(kbshell.import_sheet(path)) == knowledge(kbshell.import_sheet(SAMPLES / name))


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), ("\t", "utf-16"), (";", "cp1251")])
@pytest.mark.parametrize("name", ["music_triples.xlsx", "music_yes_only.xlsx"])
def test_a_sample_saved_as_text(tmp_path, name, separator, encoding):
    with (tmp_path / "sheet.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(openpyxl.load_workbook(SAMPLES / name).worksheets[-1].values)
    assert knowledge(kbshell.import_sheet(tmp_path / "sheet.csv")) == knowledge(kbshell.import_sheet(SAMPLES / name))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_sample_saved_again_by_libreoffice(tmp_path, suffix):
    samples = sorted(path for path in SAMPLES.iterdir() if path.suffix != ".mkb")
    copies = [Path(shutil.copy(sample, tmp_path)) for sample in samples]
    for copy in copies:
        if copy.suffix == ".csv":  # Without its dialog, LibreOffice splits at commas only.
            rows = list(csv.reader(copy.read_text("utf-8-sig").splitlines(), delimiter=";"))
            with copy.open("w", encoding="ascii", newline="") as file:
                csv.writer(file).writerows(rows)
    for sample, resaved in zip(samples, resave_all(copies, suffix), strict=True):
        assert kbshell.import_sheet(resaved).text == kbshell.import_sheet(sample).text, sample.name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_knowledge_in_random_layouts(tmp_path, layout):
    for seed in range(30):
        sample = random_sample(random.Random(seed), layout)
        path = make_workbook(tmp_path / "book.xlsx", **sample.sheets)
        kb = kbshell.import_sheet(path, **sample.options)
        assert knowledge(kb) == sample.expected, sample.choices
        if not sample.choices["sparse"] or layout != "list" or sample.choices["labels"] != "texts":
            assert [each.ask.parts[0] for each in kb.model.inputs.values()] == sample.questions, sample.choices
