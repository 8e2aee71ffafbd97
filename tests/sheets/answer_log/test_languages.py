import csv

import pytest

BASE = """
attribute жар: boolean
    ask "Есть ли жар?"
attribute диагноз: грипп | простуда
hypothesis диагноз = грипп
    prior 0.3
    (жар, 0.9, 0.1)
hypothesis диагноз = простуда
    prior 0.5
    (жар, 0.2, 0.6)
"""


@pytest.fixture
def logged(kbshell_cli, tmp_path):
    (tmp_path / "base.kb").write_text(BASE, "utf-8")

    def log(*answers):
        for answer in answers:
            assert kbshell_cli("consult", "base.kb", "--log", "log.csv", stdin=f"{answer}\n").exit_code == 0
        return list(csv.reader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines()))

    return log


def test_a_new_log_is_in_the_language_of_the_base_and_replays(logged, kbshell_cli):
    headings, first, second = logged("+3", "нет")
    assert headings == ["кто", "жар", "жар (уверенность)", "дата", "диагноз", "диагноз (вероятность)"]
    assert (first[1:3], second[1:3]) == (["да", "0.6"], ["нет", ""])
    replayed = list(csv.DictReader(kbshell_cli("run", "base.kb", "log.csv", "--details").stdout.splitlines()))
    assert float(replayed[0]["probability(диагноз = грипп)"]) == pytest.approx(float(first[5]))


def test_a_log_that_was_started_in_english_goes_on_so(logged, tmp_path):
    (tmp_path / "log.csv").write_text("who,жар,date,диагноз,диагноз (probability)\n", "utf-8")
    headings, row = logged("+3")
    assert (headings[5:], row[1]) == (["жар (certainty)"], "yes")
