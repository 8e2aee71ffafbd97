import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

import kbshell


def test_two_worker_processes_give_the_single_process_result(tmp_path):
    rng, kb = np.random.default_rng(0), kbshell.load("car")
    cases = pd.DataFrame(
        {
            "engine": rng.choice(["starts", "cranks", "silent", "explodes", None], 400),
            "volts": rng.uniform(9, 14, 400),
            "lights_dim": rng.random(400) < 0.5,
            "signs": rng.choice(["()", "clicking", "smoke, leak", "?"], 400),
        }
    )
    cases.to_parquet(tmp_path / "cases.parquet", row_group_size=100)
    lazy = kb.run_table(dd.read_parquet(tmp_path / "cases.parquet", split_row_groups=True), details=True)
    assert isinstance(lazy, dd.DataFrame) and lazy.npartitions == 4
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        spread = lazy.compute()
    pd.testing.assert_frame_equal(spread.reset_index(drop=True), kb.run_table(cases, details=True))


@pytest.mark.parametrize("collection", [list, tuple, set, frozenset, np.array, lambda names: list(np.array(names))])
def test_collections_that_dask_turned_into_text(collection):
    kb = kbshell.parse(
        """attribute signs: many of smoke | "it's hot, дым" | "a\\\\b"\nattribute seen: boolean\ngoal signs"""
    )
    chosen = [["smoke"], [], ["it's hot, дым", "smoke", "a\\b"]]
    cases = pd.DataFrame({"signs": [*map(collection, chosen), None]})
    results = kb.run_table(dd.from_pandas(cases, npartitions=2)).compute(scheduler="sync")
    assert results["signs"].tolist() == [*map(frozenset, chosen), None]


@pytest.mark.parametrize(
    "column",
    [
        {"x": ["1.125", "1.250", "2.375", "1,5"]},
        {"x": ["1.125", "1.250", "1.000.000", "2.000.000"]},
        {"x": ["1,125", "7", "0,5", None]},
        {"day": ["03/04/2020", "13/04/2020", "05/06/2020", "04/14/2020"]},
        {"day": ["03.04.2020", "05.06.2020", "04.13.2020", "04.14.2020"]},
    ],
)
def test_partitions_read_a_spelling_as_the_whole_table_does(column):
    kb, cases = kbshell.parse("attribute x: number\nattribute day: date\ngoal x, day"), pd.DataFrame(column)
    spread = kb.run_table(dd.from_pandas(cases, npartitions=2)).compute(scheduler="sync")
    pd.testing.assert_frame_equal(spread, kb.run_table(cases))
