import json

ORDER = "customer.tier=basic lines[1].sku=BAT1 lines[1].quantity=2 lines[1].price=5 lines[1].extras=0".split()  # noqa: SIM905


def test_a_result_is_printed_by_path(kbshell_cli):
    assert kbshell_cli("run", "order", "--set", *ORDER).stdout.splitlines() == [
        "decision = approve",
        "total = 10.00",
        "notices[1].code = batteries",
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
