"""The verifier and the comparison, held to trying every input."""

import itertools
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell import KnowledgeBase
from kbshell import model as m
from kbshell.authoring.proving import sampling
from kbshell.authoring.proving.comparing import compare
from kbshell.authoring.proving.verifier import verify
from tests.random_bases import ALL_FEATURES, COLOURS, random_model

randoms = st.randoms(use_true_random=True)
NEVER = m.Compare(m.Constant(0), "=", m.Constant(1))
DOMAINS = {
    m.Kind.BOOLEAN: [True, False],
    m.Kind.CHOICE: COLOURS,
    m.Kind.INTEGER: range(-2, 6),
    m.Kind.MANY: [frozenset(chosen) for size in range(4) for chosen in itertools.combinations(COLOURS, size)],
}


def finite_model(rng):
    """A random model whose inputs have few enough values to try them all."""
    while True:
        model = random_model(rng, ALL_FEATURES - {"asked_conclusions", "long_numbers"})
        inputs = model.inputs.values()
        if len(inputs) <= 3 and all(a.kind in DOMAINS and (a.kind is not m.Kind.INTEGER or a.low) for a in inputs):
            return model


def every_case(model, unknowns):
    choices = [[*DOMAINS[attribute.kind], *[None] * unknowns] for attribute in model.inputs.values()]
    return [dict(zip(model.inputs, values, strict=True)) for values in itertools.product(*choices)]


def outcomes(model, cases, names=None, floor=0):
    kb = KnowledgeBase(model)
    slots = [slot for name in names or model.attribute for slot in kb.engine.plan.slots[name]]
    return [
        (
            [
                (round(v, 9) if isinstance(v := r.values[s], float) else v, round(max(r.certainties[s], floor), 9))
                for s in slots
            ],
            names or {conflict.attribute for conflict in r.conflicts},
        )
        for r in (kb.run(case).record for case in cases)
    ]


def each_ruled_out(model):
    """The name of each rule and row, and the model in which its condition never holds."""
    for rule in model.rules:
        yield rule.name, replace(model, rules=replaced(model.rules, rule, condition=NEVER))
    for table in model.tables:
        for number, row in enumerate(table.rows, 1):
            rows = replaced(table.rows, row, tests=(NEVER, *[None] * len(row.tests[1:])))
            if table.policy == "first" or any(row.values):
                yield f"{table.name} row {number}", replace(model, tables=replaced(model.tables, table, rows=rows))


def replaced(things, one, **changes):
    return tuple(replace(each, **changes) if each is one else each for each in things)


def check_verify(rng):
    return agrees_with_every_input(finite_model(rng), rng.random() < 0.3)


def agrees_with_every_input(model, unknowns):
    kb, cases = KnowledgeBase(model), every_case(model, unknowns)
    findings, results = verify(kb.engine.plan, unknowns), [kb.run(case) for case in cases]
    if any(finding.kind == "undecided" for finding in findings):
        return False

    def named(*kinds):
        return {name for f in findings if f.kind in kinds for name in f.rules or [f.attribute]}

    conflicts, gaps = ({f.attribute for f in findings if f.kind == kind} for kind in ("conflict", "gap"))
    assert conflicts == {conflict.attribute for result in results for conflict in result.conflicts}
    assert named("fault") == {problem.rule for result in results for problem in result.problems}
    for goal in kb.goals:
        open_in = [
            r for r in results if any(r.record.certainties[slot] in (0, -1) for slot in kb.engine.plan.slots[goal])
        ]
        assert any(not r.conflicts and not r.problems for r in open_in) <= (goal in gaps) <= bool(open_in)
    usual = outcomes(model, cases)
    fired = {f.clause.rule.name for r in results for fs in r.record.firings.values() for f in fs if f.certainty}
    adders = {c.rule.name for d in kb.engine.plan.decisions if d.bounds_are_tested for c in d.clauses}
    # Ruling a rule out may also dissolve a cycle, which changes how the others are read.
    if not any(step.cyclic for step in kb.engine.plan.steps):
        for name, without in each_ruled_out(model):
            is_idle = name not in fired or outcomes(without, cases) == usual
            # A rule may be kept just for moving the bounds of a total, or making unknown what would have no value.
            assert (name in named("dead", "redundant")) == is_idle or (
                is_idle and (name in adders or outcomes(without, cases, floor=-1) != outcomes(model, cases, floor=-1))
            ), name
    return True


def with_a_row_edited(model, rng):
    table = rng.choice(model.tables)
    rows, donor = list(table.rows), rng.choice(table.rows)
    row = rows.pop(rng.randrange(len(rows)))
    new = [
        [row],
        [row, row],
        [replace(row, values=donor.values)],
        [replace(row, tests=donor.tests)],
        [row] * (not rows),
    ]
    at = rng.randint(0, len(rows))
    rows[at:at] = rng.choice(new)
    is_whole = all(map(any, zip(*(row.values for row in rows), strict=True))) and rows
    return replace(model, tables=replaced(model.tables, table, rows=tuple(rows))) if is_whole else model


def check_compare(rng):
    model, unknowns = finite_model(rng), rng.random() < 0.3
    if model.tables and (not model.rules or rng.random() < 0.7):
        return differences_agree(model, with_a_row_edited(model, rng), unknowns)
    if not model.rules:
        return False
    edited, donor = rng.choice(model.rules), rng.choice(model.rules)
    edit = rng.choice(
        [
            {"priority": edited.priority + 1},
            {"condition": None},
            {"learned": donor.learned and replace(donor.learned, skips=())},
        ]
    )
    other = replace(model, rules=tuple(replace(rule, **edit) if rule is edited else rule for rule in model.rules))
    return differences_agree(model, other, unknowns)


def differences_agree(model, other, unknowns):
    findings = compare(KnowledgeBase(model).engine.plan, KnowledgeBase(other).engine.plan, unknowns)
    cases = every_case(model, unknowns)
    for goal in set(model.goals) - {f.attribute for f in findings if f.kind == "undecided"}:
        shown = [finding.case for finding in findings if finding.attribute == goal]
        assert bool(shown) == (outcomes(model, cases, [goal]) != outcomes(other, cases, [goal]))
        assert all(outcomes(model, [case], [goal]) != outcomes(other, [case], [goal]) for case in shown)
    return not any(finding.kind == "undecided" for finding in findings)


@settings(max_examples=40)
@given(randoms)
def test_verify_agrees_with_trying_every_input(rng):
    check_verify(rng)


@settings(max_examples=40)
@given(randoms)
def test_diff_agrees_with_trying_every_input(rng):
    check_compare(rng)


def planted(rival):
    flags = [f"q{i}" for i in range(24)]
    lines = [f"attribute {name}: boolean" for name in flags] + ["attribute x: number 0..1000"]
    for level in range(4):
        tests = [f"{'not ' * (i % 2)}{name}" for i, name in enumerate(flags[level * 6 : level * 6 + 6])]
        tests += [f"step{level - 1}"] * bool(level)
        lines += [
            f"attribute step{level}: boolean\n default no",
            f"rule r{level}\n if {' and '.join(tests)}\n then step{level}",
        ]
    lines += [
        "attribute verdict: pass | fail\n default fail",
        "rule deep\n if step3 and x * 4 >= 1669\n then verdict = pass",
    ]
    return "\n".join(
        [*lines, "attribute other: boolean\n default no", f"rule rival\n if {rival}\n then verdict = fail, other"]
    )


def test_an_empty_file_is_not_called_proved(kbshell_cli):
    Path("empty.kb").touch()
    outcome = kbshell_cli("verify", "empty.kb")
    assert outcome.exit_code == 2 and "nothing to prove" in outcome.stderr


def test_a_deep_conflict_is_found_and_its_mending_proved(kbshell_cli):
    Path("bad.kb").write_text(planted("x <= 417.25"))
    Path("good.kb").write_text(planted("x < 417.25"))
    outcome = kbshell_cli("verify", "bad.kb", "--json")
    (finding,) = json.loads(outcome.stdout)["findings"]
    assert (outcome.exit_code, finding["kind"], finding["rules"]) == (1, "conflict", ["deep", "rival"])
    assert finding["case"]["x"] == 417.25 and kbshell.load("bad.kb").run(finding["case"]).conflicts
    outcome = kbshell_cli("verify", "good.kb")
    assert outcome.exit_code == 0 and outcome.stdout.startswith("Proved")

    block = kbshell_cli("verify", "bad.kb", "--as-tests").stdout
    for name, status in (("bad.kb", 1), ("good.kb", 0)):
        Path(name).write_text(f"{Path(name).read_text()}\n{block}")
        assert kbshell_cli("test", name).exit_code == status


def found(text, **options):
    return [(f.kind, *(f.rules or [f.attribute])) for f in verify(kbshell.parse(text).engine.plan, **options)]


def test_dead_and_redundant_rules_are_told_apart(monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLES", 0)
    assert found(
        "attribute n: integer\nattribute big: boolean\n default no\n"
        "rule needed\n if n > 5\n then big\n priority 1\n"
        "rule between\n if n > 1 and n < 2\n then big\n"
        "rule shadowed\n if n > 9\n then not big\n"
        "rule narrower\n if n > 7\n then big\n priority 1\n"
    ) == [("dead", "between"), ("dead", "shadowed"), ("redundant", "narrower")]


def test_dates_and_rounding_are_followed_exactly():
    head = (
        "attribute a: date\nattribute b: date\nattribute x: number\nattribute hit: boolean\n default no\nrule r\n if "
    )
    assert found(head + "days(a, b) = 366 and round(x, 1) = 0.3 and x <= 0.25\n then hit") == []
    assert found(head + "a = 2023-03-01 and years(a, b) = 1 and days(a, b) < 366\n then hit") == [("dead", "r")]
    assert found(head + "round(x, 1) = 0.3 and x < 0.25\n then hit") == [("dead", "r")]


def test_unknown_answers_are_covered_on_request():
    text = "attribute a: boolean\nattribute b: boolean\n default no\nrule r\n if a\n then b"
    assert found(text) == [] and found(text, unknowns=True) == [("gap", "r")]


def test_what_cannot_be_decided_is_named():
    text = "attribute x: number 1..9\nattribute hit: boolean\n default no\nrule r\n if x ^ x < x ^ (x / 2)\n then hit"
    assert found(text) == [("undecided", "hit")]


def test_diff_names_the_rule_and_the_rows(kbshell_cli):
    text = kbshell.load("car").text
    Path("new.kb").write_text(text.replace("fuel_litres < 1", "fuel_litres < 2"))
    Path("cases.csv").write_text("engine,fuel_litres,signs\ncranks,0.5,()\ncranks,1.5,()\n")
    data = json.loads(kbshell_cli("diff", "car", "new.kb", "--json", "--cases", "cases.csv").stdout)
    assert {(f["kind"], *f["rules"]) for f in data["findings"]} == {("difference", "empty_tank")}
    assert data["rows"][0] == {"row": 3, "goal": "fault", "old": None, "new": "fuel"}
    assert "1 of 2 rows change" in kbshell_cli("diff", "car", "new.kb", "--cases", "cases.csv").stdout


def test_diff_proves_a_rewording_harmless(kbshell_cli):
    Path("new.kb").write_text(
        kbshell.load("car").text.replace("volts < 11.8 or lights_dim", "not (2 * volts >= 23.6 and not lights_dim)")
    )
    outcome = kbshell_cli("diff", "car", "new.kb", "--unknowns")
    assert outcome.exit_code == 0 and outcome.stdout.startswith("Proved")


def test_diff_does_not_pass_over_answers_that_only_one_base_allows(kbshell_cli):
    Path("new.kb").write_text(kbshell.load("car").text.replace("0..16", "0..24"))
    outcome = kbshell_cli("diff", "car", "new.kb")
    assert outcome.exit_code == 1 and "undecided: volts allows other answers" in outcome.stdout


def test_diff_leaves_out_totals_and_says_so(kbshell_cli):
    Path("cases.csv").write_text("engine,fuel_litres\ncranks,1\nsilent,2\nTotal,3\n")
    outcome = kbshell_cli("diff", "car", "car", "--cases", "cases.csv")
    assert "0 of 2 rows change" in outcome.stdout and "totals under the table, in row 4" in outcome.stderr


def test_diff_names_what_it_could_not_read_in_the_rows(kbshell_cli):
    Path("cases.csv").write_text("engine,fuel_litres\ncranks,lots\n")
    notes = kbshell_cli("diff", "car", "car", "--cases", "cases.csv").stderr
    assert "no column for lights_dim" in notes and "row 2: fuel_litres: 'lots' is not a number" in notes


def test_a_long_scorecard_is_seen_to_stay_whole():
    text = "".join(
        f"attribute q{i}: boolean\nrule p{i}\n if q{i}\n then score += {i * 7 % 31 + 1}\n" for i in range(40)
    )
    assert found(text + "attribute score: integer") == []


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_stops_the_solver(tmp_path):
    text = "".join(f"attribute {name}: integer 1..\n" for name in "xyz") + "attribute hit: boolean\n default no\n"
    (tmp_path / "hard.kb").write_text(text + "rule r\n if x * x * x + y * y * y = z * z * z\n then hit")
    # It says when the solver is at work.
    script = (
        "import signal, z3; from kbshell.ui.cli import main; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "check = z3.Solver.check; z3.Solver.check = lambda solver: print(flush=True) or check(solver)\nmain()"
    )
    command = [sys.executable, "-c", script, "verify", tmp_path / "hard.kb", "--timeout", "1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            printed, notes = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, printed.strip(), notes.strip()) == (1, "", "Aborted!")
