import pandas as pd
import pytest

import kbshell


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_a_narrow_float_is_the_decimal_that_it_shows(dtype):
    kb = kbshell.parse("attribute x: number\nattribute low: boolean\n default no\nrule r\n if x <= 0.1\n then low")
    assert kb.run_table(pd.DataFrame({"x": pd.Series([0.1, 0.2], dtype=dtype)}))["low"].tolist() == [True, False]
