import subprocess
import time
from contextlib import ExitStack

import duckdb
import pandas as pd
from distributed import Client, LocalCluster

from tests.cli_runner import BIN, query, run_cli


def test_a_cluster_gives_the_same_results_even_if_a_worker_is_killed(small_warehouse, small_copy, tmp_path):
    with duckdb.connect(small_copy) as connection:  # these areas hold the fits and the compared results
        connection.execute("delete from intermediate.build_state where area in ('calibration', 'clustering')")
    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True)
        )
        client, workers = stack.enter_context(Client(cluster)), {}
        for name in ("first", "second"):
            command = [
                BIN / "dask",
                "worker",
                cluster.scheduler_address,
                "--name",
                name,
                "--nthreads",
                "1",
                "--no-nanny",
                "--no-dashboard",
                "--host",
                "127.0.0.1",
            ]
            workers[name] = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(workers[name].kill)
        client.wait_for_workers(2, timeout=60)
        command = [
            BIN / "ilsa",
            "build",
            "--db",
            small_copy,
            "--scheduler",
            cluster.scheduler_address,
        ]
        build = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        busy_workers = []
        while not busy_workers and build.poll() is None:
            time.sleep(0.02)
            busy_workers = [worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing]
        workers[busy_workers[0]].kill()
        assert build.wait() == 0, build.stderr.read()
    for view in ("item_parameters", "cluster_selection", "cluster_assignments"):
        pd.testing.assert_frame_equal(
            query(small_copy, f"from {view} order by all"),
            query(small_warehouse, f"from {view} order by all"),
            check_exact=True,
        )


def test_an_invalid_scheduler_address_is_refused(small_copy):
    process = run_cli(small_copy, "build", "--full-refresh", "--scheduler", "nothing://127.0.0.1:1", status=2)
    assert "expected tcp://HOST:PORT" in process.stderr
