"""Writes are atomic: kills, a full disk and concurrent writers never damage the published warehouse."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest

import warehouse
from tests.cli_runner import BIN, query, run_cli
from tests.conftest import require
from tests.warehouse.conftest import SMALL_DESIGN
from warehouse import Failure
from warehouse.atomic_write import edit_atomically
from warehouse.load_pipeline import load
from warehouse.lock import hold_write_lock
from warehouse.simulation.tables import write_tables
from warehouse.work_directory import get_copy_path

SURVEY_COUNTS_QUERY = """
select (select count(*) from surveys), (select count(distinct survey) from students),
    (select count(distinct survey) from excess_percentages), (select count(distinct survey) from achievement),
    (select count(distinct survey) from cluster_assignments)
"""


def write_second_survey(directory, student_count=150):
    """Write the tables of a second survey, and return the arguments of `ilsa load` for them."""
    request = write_tables(replace(SMALL_DESIGN, student_count=student_count, seed=2), directory / "second", "second")
    return [
        "--survey",
        "second",
        "--responses",
        *request.responses,
        "--items",
        *request.items,
        "--students",
        *request.students,
        "--omitted",
        "9",
        "--not-reached",
        "8",
    ]


def start_cli(db, command, *arguments):
    return subprocess.Popen([BIN / "ilsa", command, "--db", db, *arguments], stderr=subprocess.PIPE, text=True)


def run_until_killed(db, pattern, command, *arguments):
    script = Path(__file__).with_name("killed_command.py")
    process = subprocess.run([sys.executable, script, pattern, command, "--db", db, *arguments], capture_output=True)
    assert process.returncode == -signal.SIGKILL, process.stderr


def wait_until_dbt_exits(db):
    deadline = time.monotonic() + 10
    while f"ILSA_DB={db.parent}" in subprocess.run(["ps", "axeww"], capture_output=True, text=True).stdout:
        assert time.monotonic() < deadline, "dbt's process has outlived its parent"
        time.sleep(0.05)


def read_survey_counts(db):
    """Return the number of surveys in each of five views. They differ only if a partial build was published."""
    with duckdb.connect(db, read_only=True) as reader:
        return reader.sql(SURVEY_COUNTS_QUERY).fetchall()[0]


def test_a_kill_at_any_stage_leaves_the_warehouse_intact_and_readers_see_consistent_versions(small_copy, tmp_path):
    db, load_command = small_copy, ["load", *write_second_survey(tmp_path)]
    copy_directory, early_connection = get_copy_path(db).parent, warehouse.connect(db)
    [(record_count,)] = early_connection.sql("select count(*) from raw.records").fetchall()

    original_bytes = db.read_bytes()
    for pattern in ("copied", "progress .*students", "replacing .*warehouse.duckdb"):
        run_until_killed(db, pattern, *load_command)
        assert db.read_bytes() == original_bytes
        assert copy_directory.exists()
    run_cli(db, *load_command)
    assert len(query(db, "from raw.records")) == record_count + 2 * 4 * 150

    original_bytes = db.read_bytes()
    for pattern in ("progress .*Starting dbt", "progress .*Building 5 of"):
        run_until_killed(db, pattern, "build")
        wait_until_dbt_exits(db)
        assert db.read_bytes() == original_bytes

    # This build is killed between the rename and the cleanup. The warehouse is read repeatedly while it runs.
    observed_counts = {read_survey_counts(db)}
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(run_until_killed, db, "replaced .*warehouse.duckdb", "build")
        while wait([writer], timeout=0.3).not_done:
            observed_counts.add(read_survey_counts(db))
        writer.result()
    assert observed_counts | {read_survey_counts(db)} == {(1,) * 5, (2,) * 5}
    assert early_connection.sql(SURVEY_COUNTS_QUERY).fetchall() == [(1,) * 5]
    assert "up to date" in run_cli(db, "build").stderr
    assert not copy_directory.exists()


def test_a_full_disk_leaves_the_warehouse_unchanged(small_copy, tmp_path):
    disk, size = tmp_path / "disk", small_copy.stat().st_size
    disk.mkdir()
    mount_process = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size * 5}", "tmpfs", disk], capture_output=True
    )
    require(mount_process.returncode == 0, "the right to mount a small disk")
    try:
        db, arguments = shutil.copy(small_copy, disk), write_second_survey(tmp_path, 5000)
        for command, free_bytes in (
            (["load", *arguments], size // 2),
            (["load", *arguments], size + 300_000),
            (["build", "--full-refresh"], size + 300_000),
        ):
            (disk / "filler").unlink(missing_ok=True)
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - free_bytes))
            assert "space" in run_cli(db, *command, status=1).stderr
            assert (disk / small_copy.name).read_bytes() == small_copy.read_bytes()
        (disk / "filler").unlink()
        run_cli(db, "load", *write_second_survey(tmp_path))
    finally:
        subprocess.run(["umount", disk], check=True)


def test_a_second_writer_reports_the_lock_holder_and_waits(small_copy, tmp_path):
    arguments = write_second_survey(tmp_path)
    with hold_write_lock(small_copy):
        timed_out_process = run_cli(small_copy, "load", *arguments, status=1, env=os.environ | {"ILSA_WAIT": "0"})
        assert f"process {os.getpid()}" in timed_out_process.stderr
        waiting_process = start_cli(small_copy, "load", *arguments)
        assert "Waiting" in waiting_process.stderr.readline()
    assert waiting_process.wait() == 0
    assert len(query(small_copy, "from raw.surveys")) == 2


def test_in_place_writes_of_another_process_are_not_lost(small_copy, tmp_path):
    with duckdb.connect(small_copy):
        assert "open for writing elsewhere" in run_cli(small_copy, "build", status=1, env=os.environ).stderr
    write_command = [
        sys.executable,
        "-c",
        "import duckdb, os, sys; c = duckdb.connect(sys.argv[1]); c.execute('create table user_table as select 1'); os._exit(0)",
        small_copy,
    ]
    with (
        pytest.raises(Failure, match="changed by another program"),
        hold_write_lock(small_copy),
        edit_atomically(small_copy),
    ):
        subprocess.run(write_command, check=True)
    assert small_copy.with_suffix(".duckdb.wal").exists()
    run_cli(small_copy, "load", *write_second_survey(tmp_path))
    assert len(query(small_copy, "from user_table")) == 1
    assert not small_copy.with_suffix(".duckdb.wal").exists()


def test_a_failed_rename_saves_a_recovery_file(small_copy, tmp_path, monkeypatch):
    original_replace = os.replace

    def replace_unless_open(source, target):
        """Fail as Windows does when the target is open in another process."""
        if os.path.exists(target) and os.path.samefile(target, small_copy):
            raise PermissionError(13, "Access is denied")
        original_replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    with pytest.raises(Failure, match="The updated warehouse was saved as"):
        load(small_copy, write_tables(SMALL_DESIGN, tmp_path, "second"))
    assert len(query(small_copy, "from raw.surveys")) == 1
    assert len(query(next(small_copy.parent.glob("*.finished-*")), "from raw.surveys")) == 2
