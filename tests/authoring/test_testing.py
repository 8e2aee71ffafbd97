from pathlib import Path
from xml.etree import ElementTree

import pytest

import kbshell


def with_test(base, body):
    Path("t.kb").write_text(f'{kbshell.load(base).text}\ntest "<new> & \\"odd\\""\n{body}', "utf-8")
    return "t.kb"


def test_a_wrong_expectation_fails_with_the_value_found_and_why_not(kbshell_cli):
    file = with_test("car", " given engine = silent, volts = 9, signs = ()\n expect fault = starter")
    outcome = kbshell_cli("test", file)
    assert outcome.exit_code == 1 and "6 passed, 1 failed" in outcome.stdout
    assert "expected fault = starter, but fault = battery" in outcome.stdout
    assert "rule dead_starter is ruled out" in outcome.stdout


@pytest.mark.parametrize(
    ("base", "body", "message"),
    [
        ("deciding", " given celsius = 21\n expect heating is unknown", "unexpected conflict on heating"),
        ("deciding", " given people = 0\n expect people = 0", "unexpected problem in share"),
        ("deciding", " expect conflict on lamp", "expected a conflict on lamp, but there is none"),
        ("deciding", " expect problem in share", "expected a problem in share, but there is none"),
        ("deciding", " expect not lamp", "but lamp is unknown"),
        ("loan", " expect reasons has arrears", "rule partner_owes is open"),
        ("music", " expect probability(genre = rap) > 0.5", "but probability(genre = rap) = 0.2"),
    ],
)
def test_other_ways_to_fail(kbshell_cli, base, body, message):
    outcome = kbshell_cli("test", with_test(base, body))
    assert outcome.exit_code == 1 and message in outcome.stdout


def test_rules_that_no_test_reaches_are_named(kbshell_cli):
    assert (
        kbshell_cli("test", "car").stdout
        == "car: 6 passed, 0 failed; 7 of 8 rules reached\n    not reached: empty_tank\n"
    )


def test_junit_holds_every_base_even_one_that_does_not_load(kbshell_cli):
    outcome = kbshell_cli("test", with_test("car", " expect weak_supply"), "nowhere.kb", "music", "--junit", "out.xml")
    suites = ElementTree.parse("out.xml").getroot()
    assert outcome.exit_code == 2
    assert [(suite.get("tests"), suite.get("failures")) for suite in suites] == [("7", "1"), ("1", "1"), ("4", "0")]
    assert suites[0][-1].get("name") == '<new> & "odd"' and "weak_supply is unknown" in suites[0][-1][0].text


def test_a_rule_about_things_is_reached_if_it_fires_for_one(kbshell_cli, tmp_path):
    (tmp_path / "pets.kb").write_text(
        "list pets of pet\nattribute pet.age: number\nattribute pet.is_old: boolean\nattribute crowded: boolean\n"
        "rule old if pet.age > 9 then pet.is_old\nrule crowd if sum(pet.age) > 99 then crowded\n"
        'test "t" given pets[1].age = 1, pets[2].age = 10 expect pets[2].is_old\n'
    )
    assert kbshell_cli("test", "pets.kb").stdout.endswith("1 of 2 rules reached\n    not reached: crowd\n")
