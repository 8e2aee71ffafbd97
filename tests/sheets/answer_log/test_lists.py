import pytest

from kbshell.sheets.answer_log import read_log
from kbshell.values import cell_text


@pytest.mark.parametrize("log", ["log.csv", "log.xlsx"])
def test_each_cell_has_a_column_by_its_path_and_a_longer_list_adds_its_own(kbshell_cli, log):
    for answers in ("gold,1,A,2 certainty 0.9,5,0", "gold,2,B,1,7,0,BAT,1,3,0", "gold,0"):
        assert (
            kbshell_cli("consult", "order", "--log", log, "--ask-all", stdin=answers.replace(",", "\n")).exit_code == 0
        )
    frame = read_log(log).frame.map(cell_text)
    assert [column for column in frame if column.startswith("lines[1].q")] == [
        "lines[1].quantity",
        "lines[1].quantity (certainty)",
    ]
    assert frame["lines[1].sku"].tolist() == ["A", "B", ""]
    assert frame["lines[2].sku"].tolist() == ["", "BAT", ""]
    assert frame["notices[1].code"].tolist() == ["", "batteries", ""]
    assert frame["notices"].tolist() == ["0", "", "0"]
