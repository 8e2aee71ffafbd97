import dataclasses
import random
import shutil
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell import model as m
from kbshell.api.bundled import bundled_files
from kbshell.authoring.exporting import export
from kbshell.language.writer import write_model
from tests.random_bases import COLOURS, models
from tests.random_lists import random_model_with_lists
from tests.sheets.workbooks import resave

HERE = Path(__file__).parent
AWKWARD = [
    "=1+1", "@x", "+1", "-", "007", "1.50", "TRUE", "yes", "not", "if", "?", " lead", "trail ", "two\nlines", "a\tb",
    "a | b", "a, b", '"quoted"', "`tick`", "back\\slash", "{x}", "# no", "Prior", "Learned", "Py", "Доход, $", "Lớn",
    "_x000D_", "\x01", "\uffff", "2020-01-02", "↓…", "#N/A", "“curly”", "a\u00a0b", "😀", "Outcomes of", "(n)", "'n",
    "→ a", "because", "any", "#", "kb: a",
]  # fmt: skip
names = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=6).map(lambda text: normalize("NFC", text))


def settled(model):
    """The model with what a workbook may reorder put in one order, and rows from tables written out."""
    hypotheses = [replace(each, triples=tuple(sorted(each.triples, key=repr))) for each in model.hypotheses]
    loaded = (m.RelationFact(each.name, row) for each in model.relations for row in each.loaded)
    return replace(
        model,
        hypotheses=tuple(sorted(hypotheses, key=lambda each: each.attribute)),
        relations=tuple(replace(each, source=None) for each in model.relations),
        rows=frozenset((*model.rows, *loaded)),
    )


def renamed(node, new):
    if isinstance(node, str):
        return new.get(node, node)
    if isinstance(node, tuple | frozenset):
        return type(node)(renamed(each, new) for each in node)
    if dataclasses.is_dataclass(node) and not isinstance(node, m.Variable):
        return replace(node, **{f.name: renamed(getattr(node, f.name), new) for f in dataclasses.fields(node)})
    return node


def round_trip(kb, folder):
    export(kb, folder / "base.xlsx")
    return kbshell.import_sheet(folder / "base.xlsx")


@pytest.mark.parametrize("path", [*bundled_files([".kb"]), HERE / "everything.kb"], ids=lambda path: path.stem)
def test_a_base_comes_back_whole(tmp_path, path):
    kb = kbshell.load(path)
    assert settled(round_trip(kb, tmp_path).model) == settled(kb.model)


@settings(max_examples=40)
@given(models(), st.data())
def test_random_bases_with_awkward_names(tmp_path_factory, model, data):
    old = [*model.attribute, *model.rule, *(table.name for table in model.tables), *COLOURS, "some text"]
    new = data.draw(st.lists(names, min_size=len(old), max_size=len(old), unique=True))
    kb = kbshell.parse(write_model(renamed(model, dict(zip(old, new, strict=True)))))
    assert settled(round_trip(kb, tmp_path_factory.getbasetemp()).model) == settled(kb.model)


@settings(max_examples=15)
@given(st.lists(names, min_size=6, max_size=6, unique=True))
def test_relations_groups_and_tests_with_awkward_names(tmp_path_factory, new):
    old = ["part", "piece", "frame", "serious", "leak", "A puddle"]
    kb = kbshell.parse(
        write_model(renamed(kbshell.load(HERE / "everything.kb").model, dict(zip(old, new, strict=True))))
    )
    assert settled(round_trip(kb, tmp_path_factory.getbasetemp()).model) == settled(kb.model)


@pytest.mark.parametrize("seed", range(15))
def test_random_bases_with_lists(tmp_path, seed):
    kb = kbshell.parse(write_model(random_model_with_lists(random.Random(seed))))
    assert settled(round_trip(kb, tmp_path).model) == settled(kb.model)


def test_a_table_in_a_file_fills_a_list(tmp_path):
    (tmp_path / "due.csv").write_text(
        "max(line.kilos),-> notice.text,-> notice.rank\n> 25,Two must lift it,1\n-,Pack,2\n"
    )
    (tmp_path / "base.kb").write_text(
        "list lines of line\nattribute line.kilos: number\nlist notices of notice\nattribute notice.text: text\n"
        "attribute notice.rank: integer\nattribute notice.desk: text\nfact notice.desk = dispatch\n"
        'table due collect from "due.csv"\ngoal notice.text\n'
    )
    kb = kbshell.load(tmp_path / "base.kb")
    for base in (kb, round_trip(kb, tmp_path)):
        assert base.run({"lines[1].kilos": 30})["notice.text"] == ["Two must lift it", "Pack"]


def test_a_condition_too_long_for_a_cell(tmp_path):
    terms = " or ".join(f"x = {number}" for number in range(5000))
    kb = kbshell.parse(f"attribute x: number\nattribute y: boolean\nrule long\n if {terms}\n then y\nrule z\n then y")
    assert round_trip(kb, tmp_path).model == kb.model


def test_rows_from_a_table_travel_in_the_workbook(tmp_path):
    (tmp_path / "parts.csv").write_text("id,kilos\nrim,0.5\n007,2\n")
    (tmp_path / "base.kb").write_text('relation part(id, kilos: number) from "parts.csv"\ngoal part\n')
    kb = kbshell.load(tmp_path / "base.kb")
    export(kb, tmp_path / "base.xlsx")
    (tmp_path / "parts.csv").unlink()
    assert kbshell.import_sheet(tmp_path / "base.xlsx").run()["part"] == {("rim", 0.5), ("007", 2)}


def test_the_language_comes_back_too(tmp_path):
    assert round_trip(kbshell.parse('language "vi"\nattribute a: boolean\n'), tmp_path).model.language == "vi"


@pytest.mark.parametrize("version", [1, 2])
def test_a_workbook_of_an_earlier_format_still_opens(version):
    kb = kbshell.import_sheet(HERE / f"format_{version}.xlsx")
    assert settled(kb.model) == settled(kbshell.load(HERE / "everything.kb").model)


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_saved_again_by_libreoffice(tmp_path, suffix):
    path = resave(Path(shutil.copy(HERE / "format_1.xlsx", tmp_path)), suffix)
    assert kbshell.import_sheet(path).model == kbshell.import_sheet(HERE / "format_1.xlsx").model
