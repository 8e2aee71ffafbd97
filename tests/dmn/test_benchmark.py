from benchmarks.dmn_tck import verdicts
from tests.dmn.models import decision, inputs, saved, table

NUMBER = '<value xsi:type="xsd:decimal">{}</value>'
NULL = '<value xsi:nil="true"/>'


def test_only_another_definite_value_is_wrong(tmp_path):
    saved(tmp_path, inputs(x="number"), decision("R", table("FIRST", "x => r", "1 => 5", default="6")))
    pairs = [(1, 5), (None, 6), (1, 6), (1, None)]
    cases = "".join(
        f'<testCase><inputNode name="x">{given}</inputNode>'
        f'<resultNode name="R"><expected>{expected}</expected></resultNode></testCase>'
        for given, expected in ([NUMBER.format(it) if it else NULL for it in pair] for pair in pairs)
    )
    head = '<testCases xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><modelName>model.dmn</modelName>'
    (tmp_path / "model-test-01.xml").write_text(f"{head}{cases}</testCases>")
    assert [each for each, _ in verdicts(tmp_path / "model-test-01.xml")[1]] == ["right", "refused", "wrong", "wrong"]
