"""Bases large enough to need all the compiled route's forms, held to the reference and to the table."""

import pytest

import kbshell
from benchmarks import workloads
from kbshell.engine import result as routes
from kbshell.engine.columnar import frames


@pytest.fixture(autouse=True)
def compiled_at_once(monkeypatch):
    monkeypatch.setattr(routes, "_CASES_BEFORE_COMPILING", 0)


@pytest.mark.parametrize("style", workloads.STYLES)
def test_every_route_agrees_on_layered_rules(style, monkeypatch):
    monkeypatch.setattr(frames, "_MOST_ROWS_A_BLOCK", 17)
    kb, frame = kbshell.parse(workloads.layered(400, 0.4).text(style)), workloads.cases(60, style=style)
    table = kb.run_table(frame)[list(kb.goals)].astype(object)
    for case, row in zip(workloads.listed(frame), table.where(table.notna(), None).to_dict("records"), strict=True):
        result = kb.run(case)
        assert result.goals == kb.engine.run_in_full(result.answers).goals == row


@pytest.mark.parametrize("policy", ["", "\n priority {}"])
def test_a_long_table_is_searched_with_or_without_its_key(policy):
    rules = (f'rule r{i}\n if a = "k{i % 70}" and n >= {i}\n then b = {i % 9}{policy.format(i)}\n' for i in range(200))
    kb = kbshell.parse("attribute a: text\nattribute n: integer\nattribute b: integer\n" + "".join(rules))
    for case in ({"a": a, "n": n} for a in (None, "", "k0", "k35", "k69", "z") for n in (None, 0, 35, 105, 500)):
        result = kb.run(case)
        assert result.to_json() == kb.engine.run_in_full(result.answers).to_json()


def test_users_text_never_becomes_code():
    text = "'); raise SystemExit #\\n{{"
    kb = kbshell.parse(f'attribute `{text}`: text\nattribute b: text\nrule r if `{text}` = "{text}" then b = "{text}"')
    (name,) = kb.inputs
    assert kb.run({name: name}).goals == {"b": name[:-1]}


def test_numbers_at_and_beside_many_thresholds():
    rules = "".join(
        f"rule r{i}\n if x in {i / 10}..{(i + 1) / 10} and x != {(i + 1) / 10}\n then band = {i}\n" for i in range(50)
    )
    kb = kbshell.parse(f"attribute x: number\nattribute band: integer\n{rules}")
    for band in range(50):
        assert [kb.run({"x": x})["band"] for x in (band * 0.1, band / 10 + 1e-10, band / 10 + 0.05)] == [band] * 3
    assert kb.run({"x": -1e-30})["band"] is kb.run({"x": 5})["band"] is None
