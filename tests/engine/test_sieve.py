"""The sieve on bases large enough to need all its forms, held to the evaluator and to the table."""

import pytest

import kbshell
from benchmarks import workloads
from kbshell.engine.sieve import runner, stage
from kbshell.engine.table import frames


@pytest.mark.parametrize("style", workloads.STYLES)
@pytest.mark.parametrize("cramped", [False, True])
def test_every_route_agrees_on_layered_rules(style, cramped, monkeypatch):
    if cramped:
        monkeypatch.setattr(stage, "_WIDEST_PLAIN_MASK", 0)
        monkeypatch.setattr(runner, "_MASK_BYTES_IN_ALL", 0)
        monkeypatch.setattr(frames, "_MOST_ROWS_A_BLOCK", 17)
    kb, cases = kbshell.parse(workloads.layered(400, 0.4).text(style)), workloads.cases(60)
    cases.loc[::2, "s3"] = cases.loc[::3, "n1"] = None
    table = kb.run_table(cases)[list(kb.goals)].astype(object)
    for case, row in zip(cases.to_dict("records"), table.where(table.notna(), None).to_dict("records"), strict=True):
        result = kb.run(case)
        assert result.goals == kb.engine.result_of(result.record).goals == row


def test_numbers_at_and_beside_many_thresholds():
    rules = "".join(
        f"rule r{i}\n if x in {i / 10}..{(i + 1) / 10} and x != {(i + 1) / 10}\n then band = {i}\n" for i in range(50)
    )
    kb = kbshell.parse(f"attribute x: number\nattribute band: integer\n{rules}")
    for band in range(50):
        assert [kb.run({"x": x})["band"] for x in (band * 0.1, band / 10 + 1e-10, band / 10 + 0.05)] == [band] * 3
    assert kb.run({"x": -1e-30})["band"] is kb.run({"x": 5})["band"] is None
