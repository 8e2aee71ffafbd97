"""Small tables, and ways to look at what was learned from them."""

import io

import pandas as pd
from hypothesis import strategies as st

from kbshell.language.writer import write_condition

_CELLS = (
    st.sampled_from(["red", "dark green", "if", None]),
    st.sampled_from(["red", "blue"]),
    st.sampled_from([-2.5, 0.1, 1.0, 3.0, 40.0, None]),
    st.booleans(),
)


def table(text):
    """Rows of comma-separated text, one for each word of `text`."""
    return pd.read_csv(io.StringIO("\n".join(text.split())), dtype=str, keep_default_na=False)


@st.composite
def tables(draw, cells=_CELLS, most_rows=25):
    """Columns c0, c1... of mixed types with gaps and clashes, and the classes in `class`."""
    rows = draw(st.integers(2, most_rows))
    kinds = draw(st.lists(st.sampled_from(cells), min_size=1, max_size=4))
    columns = {f"c{place}": draw(st.lists(kind, min_size=rows, max_size=rows)) for place, kind in enumerate(kinds)}
    columns["anchor"] = draw(st.lists(st.sampled_from("pq"), min_size=rows, max_size=rows))
    return pd.DataFrame(columns | {"class": draw(st.lists(st.sampled_from("ABC"), min_size=rows, max_size=rows))})


def rules_of(kb):
    """Each rule but the fallback: its condition as text, then its class and how many rows it decided."""
    return {
        write_condition(rule.condition): (rule.conclusions[0].expression.value, rule.learned.decided)
        for rule in kb.model.rules
        if rule.priority >= 0
    }
