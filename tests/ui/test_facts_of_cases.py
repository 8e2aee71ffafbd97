import json
from pathlib import Path

import pandas as pd
import pytest

import kbshell

BILL = """
relation line(sku, amount: number)
attribute limit: number
attribute total: number
attribute ok: boolean
goal total, ok
rule add_up
    then total = sum(?a where line(?s, ?a))
rule within
    then ok = (total <= limit)
"""
TWINS = [{"no": 1, "sku": "A", "amount": 600}, {"no": 2, "sku": "A", "amount": 600}]


@pytest.mark.parametrize("rows", [TWINS, pd.DataFrame(TWINS)])
@pytest.mark.parametrize(
    "more",
    [
        "rule r\n    then n = sum(?a where line(?s, ?a))",
        "rule r\n    then n = count(line(?s, _))",
        "rule r\n    if line(?s, ?a)\n    then n += ?a",
        "relation due(sku, a: number)\nrule d\n    if line(?s, ?a)\n    then due(?s, ?a)\n"
        "rule r\n    then n = sum(?a where due(?s, ?a))",
    ],
)
def test_rows_that_a_total_would_merge_are_refused(rows, more):
    kb = kbshell.parse(f"relation line(sku, amount: number)\nattribute n: number\n{more}")
    with pytest.raises(kbshell.KBError, match="rows 1 and 2 differ only in 'no'"):
        kb.run({"line": rows})


def test_merging_is_harmless_without_a_total():
    assert kbshell.parse(BILL.replace("sum(", "max(")).run({"line": TWINS})["total"] == 600


def test_a_file_of_such_rows_is_refused(kbshell_cli):
    Path("bill.kb").write_text(BILL)
    Path("own.kb").write_text(BILL.replace("amount: number)", 'amount: number) from "lines.csv"'))
    pd.DataFrame(TWINS).to_csv("lines.csv", index=False)
    for outcome in (kbshell_cli("run", "bill.kb", "--facts", "line=lines.csv"), kbshell_cli("run", "own.kb")):
        assert outcome.exit_code == 2 and "lines.csv: rows 2 and 3 differ only in 'no'" in outcome.stderr


@pytest.mark.parametrize("more", ["", "list xs of x"])
def test_each_row_of_a_table_has_its_own_facts(more):
    cells = [[("A", 5), ("B", 6)], [], None, '[["A", 7]]', [("A", "x")], "A", TWINS]
    kb, cases = kbshell.parse(BILL + more), pd.DataFrame({"line": cells, "limit": 10})
    found = kb.run_table(cases, details=True)
    assert found["total"].fillna(-1).tolist() == [11, 0, -1, 7, -1, -1, -1] and found["missing"][2] == "line"
    assert (found["problems"] != "").tolist() == [False] * 4 + [True] * 3
    with pytest.raises(kbshell.KBError, match="line is given twice"):
        kb.run_table(cases, given={"line": []})


def test_diff_needs_the_facts(kbshell_cli):
    Path("old.kb").write_text(BILL)
    Path("new.kb").write_text(BILL.replace("<=", "<"))
    Path("cases.csv").write_text("limit\n5\n6\n")
    Path("lines.csv").write_text("sku,amount\nA,5\n")
    Path("cases.jsonl").write_text("\n".join(json.dumps({"limit": 5, "line": [["A", n]]}) for n in (4, 5)))

    def diff(*arguments):
        return kbshell_cli("diff", "old.kb", "new.kb", "--cases", *arguments)

    assert "give --facts line=TABLE" in diff("cases.csv").stderr
    assert "row 2: ok was yes and is now no" in diff("cases.csv", "--facts", "line=lines.csv").stdout
    assert "line 2: ok was yes and is now no" in diff("cases.jsonl").stdout
    assert "no column for line" in kbshell_cli("run", "old.kb", "cases.csv").stderr
