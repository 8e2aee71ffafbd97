import json
from pathlib import Path

import dask.dataframe as dd
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kbshell
from kbshell.sheets import json_file

ORDER = "customer.tier=basic lines[1].sku=BAT1 lines[1].quantity=2 lines[1].price=5 lines[1].extras=0".split()  # noqa: SIM905


def test_a_result_is_printed_by_path(kbshell_cli):
    assert kbshell_cli("run", "order", "--set", *ORDER).stdout.splitlines() == [
        "decision = approve",
        "total = 10.00",
        "notices[1].code = batteries",
        "lines[1].dearest = yes",
    ]
    shown = kbshell_cli("run", "order", "--set", *ORDER, "lines=2", "--show", "lines").stdout
    assert "lines[1].extras: none\nlines[1].amount = 10.00\n" in shown and "lines[2].extras is unknown" in shown


def test_one_cell_is_shown_and_explained(kbshell_cli):
    said = kbshell_cli("run", "order", "--set", *ORDER, "--show", "lines[1].amount", "--how", "lines[1].amount").stdout
    assert said.startswith("lines[1].amount = 10.00\n\n") and "rule amounts for lines[1]" in said
    outcome = kbshell_cli("run", "order", "--set", *ORDER, "--how", "lines[9].amount")
    assert outcome.exit_code == 2 and "lines[9].amount" in outcome.stderr


def test_a_case_too_large_to_explain_is_printed(kbshell_cli):
    assert (
        "lines[3000].amount is unknown"
        in kbshell_cli("run", "order", "--set", "lines=3000", "--show", "line.amount").stdout
    )
    assert len(json.loads(kbshell_cli("run", "order", "--set", "lines=3000", "--json").stdout)["missing"]) == 12_001


TRIP = """
attribute customer.tier: basic | gold
list people of person
attribute person.age: integer 0..120
list person.bags of bag
attribute bag.weight: number 0..
attribute person.fare: number
    places 2
attribute due: number
goal due, person.fare
rule fares
    then person.fare = if(person.age < 12, 40, 100) + sum(bag.weight)
rule add_up
    then due = sum(person.fare) * if(customer.tier = gold, 0.5, 1)
"""
CASES = [
    {"id": 1, "customer": {"tier": "gold"}, "people": [{"age": 35, "bags": []}, {"age": 8, "bags": [{"weight": 2.5}]}]},
    {"id": 2, "customer": {"tier": "basic"}, "people": []},
    {"id": 3, "customer": {"tier": "basic"}, "people": None},
]
GOALS = [{"due": 71.25, "person.fare": [100, 42.5]}, {"due": 0, "person.fare": []}, {"due": None, "person.fare": None}]
JOINED = "homes.csv", "--list", "people=people.csv", "--key", "home"


@pytest.fixture
def run(kbshell_cli):
    Path("trip.kb").write_text(TRIP)
    Path("homes.csv").write_text("Homes of 2027\n\nHome;customer.tier\n007;gold\n8;basic\nh9;basic\n")
    Path("people.csv").write_text("home,person.age,bags\n 8 ,40,0\n7.0,35,0\n7.0,8,0\n")
    return lambda *arguments, **more: kbshell_cli("run", "trip.kb", *arguments, **more)


def lines(text):
    return list(map(json.loads, text.splitlines()))


def as_lines(cases):
    return "".join(f"{json.dumps(case)}\n" for case in cases)


def test_json_comes_out_as_it_went_in(run, monkeypatch):
    monkeypatch.setattr(json_file, "_TEXT_A_BATCH", 16)
    expected = [{"case": case, "goals": goals, "problems": ""} for case, goals in zip(CASES, GOALS, strict=True)]
    assert lines(run("-", stdin=as_lines(CASES)).stdout) == expected
    Path("all.json").write_text(json.dumps(CASES, indent=1), "utf-16")
    assert json.loads(run("all.json").stdout) == expected
    assert json.loads(run("-", stdin="[]").stdout) == []
    assert json.loads(run("-", stdin=json.dumps(CASES[2], indent=1)).stdout)["missing"] == ["people"]


def test_one_case_of_json_is_explained(run):
    Path("one.json").write_text(json.dumps(CASES[0]))
    outcome = run("one.json", "--how", "people[2].fare")
    assert "rule fares for people[2]" in outcome.stdout and "'id'" in outcome.stderr
    assert json.loads(run("one.json", "--json").stdout)["goals"] == GOALS[0]
    assert run("one.json", "--json", "--set", "tire=1").exit_code == 2
    assert run("-", "--explain", stdin=as_lines(CASES)).exit_code == 2


def test_numbers_keep_their_digits(kbshell_cli):
    Path("a.kb").write_text("attribute a: integer\nattribute b: integer\nrule r\n    then b = a + 1\n")
    case = '{"a": 4000123412341234567, "x": 0.12345678901234567890123, "y": 1.10}'
    assert kbshell_cli("run", "a.kb", "-", stdin=f"{case}\n" * 2).stdout.startswith(
        f'{{"case": {case}, "goals": {{"b": 4000123412341234568}}'
    )


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"people": [{"age": 5}, {"age": 500}]}', "people[2].age: '500' is outside"),
        ('{"people": [{"ages": 5}]}', "people[1].age: there is no such key, but there is 'ages'"),
        ('{"people": [{"age": 5, "age": 6}]}', "people[1].age is given twice"),
        ('{"people": [{"age": 5, "Age": 6}]}', "people[1].age is given twice"),
        ('{"people": [5]}', "people[1] needs values by name"),
        ('{"people": {"age": 5}}', "people takes a list"),
        ('{"people": [{}], "people[1].age": 5}', "given twice"),
        ('{"people": 1, "people[2].age": 5}', "people[2] is given, but the list has 1"),
        ('{"customer": {"tier": [1]}}', "customer.tier: "),
        ('{"people": [', "this is not JSON"),
        ("5", "a case must be an object"),
        ('{"x": 1e999999999}', "out of range"),
        *(('{"x": ' + "[" * n + "]" * n + "}", "more than 100 levels") for n in (101, 100_000)),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_case_loses_no_other(run, line, problem):
    outcome = run("-", stdin=f"{json.dumps(CASES[0])}\n{json.dumps(CASES[1])}\n\n{line}\n")
    good, _, bad = lines(outcome.stdout)
    assert good["goals"] == GOALS[0] and bad["goals"]["due"] is None and problem in bad["problems"]
    assert outcome.exit_code == 1 and f"-, line 4: {bad['problems']}" in outcome.stderr


def test_each_case_may_be_spelt_in_its_own_way(run):
    other = {"Customer.Tier": "gold", "people[1].Age": 35, "people[1].bags": 0, "people[2].person.age": "8"}
    found = lines(run("-", stdin=as_lines([CASES[0], other | {"people[2].bags[1].weight": 2.5}])).stdout)
    assert [each["goals"] for each in found] == [GOALS[0]] * 2


def test_broken_json_and_json_of_another_kind_are_refused(run):
    assert "line 3: this is not JSON" in run("-", stdin='[{"people": 0},\n{"people": 0},\n{"people" 0}]').stderr
    assert "no key is an input" in run("-", stdin='{"cases": [{"people": 0}]}').stderr


def test_tables_are_joined_into_a_workbook_that_runs_again(run):
    assert run(*JOINED, "-o", "out.xlsx").exit_code == 0
    book = openpyxl.load_workbook("out.xlsx")
    assert [row[2] for row in book["Results"].values] == ["due", 70, 100, 0]
    assert [row[3] for row in book["people"].values] == ["fare", 100, 100, 40]
    assert [each["goals"]["due"] for each in lines(run("out.xlsx", "--key", "home", "--json").stdout)] == [70, 100, 0]
    assert "with --key" in run("out.xlsx").stderr


def test_a_wrong_cell_and_a_stray_row_are_named_by_address(run):
    Path("people.csv").write_text("of,age,bags\n7,35,0\n7,old,0\n8,40,0\n11,3,0\n")
    for _ in range(2):
        outcome = run(*JOINED[:-1], "home=of", "-o", "out.csv")
        assert outcome.exit_code == 1 and "people.csv, row 5: no case has the of 11" in outcome.stderr
    assert "homes.csv, row 4: people[2].age: 'old' is not a number (people.csv, B3)" in outcome.stderr
    assert pd.read_csv("out.people.csv", dtype=str)["fare"].fillna("").tolist() == ["100.00", "", "100.00", ""]
    Path("out.people.csv").write_text("edited")
    assert run(*JOINED[:-1], "home=of", "-o", "out.csv").exit_code == 2


def test_a_list_within_another_is_joined_by_a_second_key(run):
    Path("people.csv").write_text("home,seat,age\n7,a,35\n8,a,8\n")
    Path("bags.csv").write_text("home;seat;weight\n8;a;1,5\n8;a;1,5\n")
    found = lines(run(*JOINED, "--list", "bags=bags.csv", "--key", "seat", "--json", "--reasons").stdout)
    assert [each["goals"]["due"] for each in found] == [50, 43, 0] and "fare" in found[1]["reasons"]
    assert len(found[1]["case"]["people"][0]["bags"]) == 2


@pytest.mark.parametrize(
    ("cases", "things", "counts"),
    [
        ([7, 8], ["7", " 7.0", "8 "], [2, 1]),
        (["007", "8"], [7.0, 7.0, None], [2, 0]),
        (["А-1", "b", "B"], ["а-1", "А-1", "B"], [2, 0, 1]),
        (["007", "7"], [7, "007", "007", "07"], [2, 1]),
        (["a1", "A1", "b"], ["A1", "B"], [0, 1, 1]),
        ([2**60, 2**60 + 1], [str(2**60 + 1)], [0, 1]),
    ],
)
def test_keys_as_people_save_them(cases, things, counts):
    tables = {"cases": pd.DataFrame({"k": cases}), "xs": pd.DataFrame({"k": things})}
    kb = kbshell.parse("list xs of x\nattribute n: integer\nrule r\n    then n = count(xs)")
    assert kb.run_tables(tables, "k")["cases"]["n"].tolist() == counts


def test_a_spreadsheet_error_is_no_key(kbshell_cli, tmp_path):
    book = openpyxl.Workbook()
    for sheet, keys in ((book.active, [1, "#N/A"]), (book.create_sheet("people"), [1, "#N/A"])):
        for row in (["home", "area" if sheet is book.active else "salary"], *([key, 50] for key in keys)):
            sheet.append(row)
    book.save(tmp_path / "homes.xlsx")
    outcome = kbshell_cli("run", "household", str(tmp_path / "homes.xlsx"), "--key", "home")
    assert outcome.exit_code == 2 and "a case has no home, in row 3" in outcome.stderr


def test_two_cases_of_one_key_are_refused(run):
    Path("homes.csv").write_text("home,customer.tier\n7,gold\n8,gold\n7.0,gold\n")
    assert "more than one case has the home 7: rows 2 and 4" in run(*JOINED).stderr


def test_headings_may_be_paths(run):
    Path("log.csv").write_text(
        "customer.tier,people[1].age,people[1].bags,people[2].age,people[2].bags[1].weight\n"
        "gold,35,0,8,2.5\nbasic,35,0,,\nbasic,35,0,?,\nbasic,35,0,x,\nbasic,,,,\n"
    )
    outcome = run("log.csv", "--json")
    fares = [[100, 42.5], [100], [100, None], [100, None], None]
    assert [each["goals"]["person.fare"] for each in lines(outcome.stdout)] == fares
    assert "log.csv, D5: people[2].age: 'x' is not a number" in outcome.stderr


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".json"])
@pytest.mark.parametrize("source", ["in.parquet", "in.jsonl"])
def test_lists_in_cells_survive_each_format(run, source, suffix):
    pq.write_table(pa.Table.from_pylist(CASES), "in.parquet")
    Path("in.jsonl").write_text(as_lines(CASES))
    assert run(source, "--details", "-o", f"out{suffix}").exit_code == 0
    found = (
        json.loads(Path("out.json").read_text()) if suffix == ".json" else lines(run(f"out{suffix}", "--json").stdout)
    )
    assert [each["goals"] for each in found] == GOALS
    if suffix == ".parquet":
        assert pq.read_table("out.parquet")["person.fare"].to_pylist() == [each["person.fare"] for each in GOALS]


def test_dask_carries_lists_in_and_out(tmp_path):
    kb = kbshell.parse(TRIP.replace("goal due", "goal people, due"))
    pq.write_table(pa.Table.from_pylist(CASES), tmp_path / "in.parquet", row_group_size=1)
    for cases in (
        dd.read_parquet(tmp_path / "in.parquet", split_row_groups=True),
        dd.from_pandas(pd.DataFrame(CASES), 3),
    ):
        kb.run_table(cases).to_parquet(tmp_path / "out", overwrite=True, compute_kwargs={"scheduler": "sync"})
        found = pq.read_table(tmp_path / "out").to_pydict()
        assert found["person.fare"] == [each["person.fare"] for each in GOALS] and found["due"][0] == 71.25
        assert found["people"][0][1] == {"age": 8, "bags": [{"weight": 2.5}], "fare": 42.5}
        assert len(dd.read_parquet(tmp_path / "out", dtype_backend="pyarrow").compute(scheduler="sync")) == 3


def test_diff_is_fit_for_a_review(run, kbshell_cli):
    Path("new.kb").write_text(TRIP.replace("40, 100", "40, 110"))
    said = kbshell_cli("diff", "trip.kb", "new.kb", "--cases", *JOINED, "-o", "changes.csv").stdout
    assert "2 of 3 rows change" in said and "row 4, home 007: people[1].fare was 100.00 and is now 110.00" in said
    assert "Changes of person.fare:\n        2  100.00 -> 110.00" in said
    assert Path("changes.csv").read_text().splitlines()[:2] == ["row,home,goal,old,new", "4,007,due,70,75"]
    data = json.loads(kbshell_cli("diff", "trip.kb", "new.kb", "--cases", "-", "--json", stdin=as_lines(CASES)).stdout)
    assert data["rows"][0] == {"row": 1, "key": {"id": "1"}, "goal": "due", "old": 71.25, "new": 76.25}


def test_an_answer_in_doubt_is_spelt_as_on_the_web(run):
    case = {"customer": {"tier": "gold"}, "people": [{"age": {"value": 8, "certainty": 0.5}, "bags": []}]}
    for option in ("--details", "--json"):
        assert json.loads(run("-", option, stdin=json.dumps(case)).stdout)["certainties"]["person.fare"] == [0.5]


def test_score_takes_the_same_files_and_learn_refuses(run, kbshell_cli):
    Path("homes.csv").write_text("home,customer.tier,due\n7,gold,70\n8,basic,90\n")
    Path("all.jsonl").write_text(as_lines([CASES[0] | {"due": 71.25}, CASES[1] | {"due": 5}]))
    for files in (JOINED, ["all.jsonl"]):
        (score,) = json.loads(kbshell_cli("score", "trip.kb", *files, "--json").stdout)["scores"]
        assert (score["rows"], score["right"]) == (2, 1)
    assert "a base with lists" in kbshell_cli("learn", "homes.csv", "--target", "due", "--into", "trip.kb").stderr


def test_a_relation_that_things_fill_is_drawn(kbshell_cli):
    Path("a.kb").write_text(
        "list dots of dot\nattribute dot.x: integer\nrelation cell(x: integer, y: integer)\n"
        "rule r\n    then cell(dot.x, 1)"
    )
    assert "██ ·██" in kbshell_cli("run", "a.kb", "--set", "dots[1].x=1", "dots[2].x=3", "--draw", "cell").stdout


def test_amounts_that_change_in_many_ways_are_summed_up(kbshell_cli):
    for name, value in (("old", "a"), ("new", "2 * a")):
        Path(f"{name}.kb").write_text(f"attribute a: integer\nattribute b: integer\nrule r\n    then b = {value}")
    Path("cases.csv").write_text("a\n" + "\n".join(map(str, range(-3, 11))))
    said = kbshell_cli("diff", "old.kb", "new.kb", "--cases", "cases.csv").stdout
    assert "10  up by 55 in all, and by at most 10" in said and "3  down by 6 in all, and by at most 3" in said
