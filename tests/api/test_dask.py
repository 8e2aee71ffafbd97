import dask.dataframe as dd
import numpy as np
import pandas as pd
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
