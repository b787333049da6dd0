"""Times every feature through each interface.

The datasets are one country, the size of PISA 2025, and, if ILSA_TENFOLD is set, ten times the size of PISA 2012.
"""

import json
import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np

import warehouse
from benchmarks.pisa2012 import COUNTRY_COUNT, ITEMS_PATH, STUDENT_COUNT, write_pisa2012_files
from benchmarks.recent import write_pisa2025_zips
from benchmarks.timing import (
    BENCHMARK_DIRECTORY,
    create_empty_directory,
    measure_disk_usage,
    measure_fastest,
    run_command,
    run_ilsa,
    time_call,
)

STUDENTS_CTE = "with students as (select *, {books}::integer::varchar as shelves, {books} > 3 as has_many from background_{survey}) "
MEANS_CTE = "with results as (from estimates where statistic = 'mean' and variable = 'math') "
PLAIN_SQL_QUERIES = {
    "`excess_percentages`": "from excess_percentages",
    "`estimates`": "from estimates",
    "`student_profiles` of a country": "from student_profiles where country = '{country}'",
    "`ranks`": MEANS_CTE + "from ranks('results')",
    "`country_differences`": MEANS_CTE + "from country_differences('results')",
    "`means` by sex": "from means('{survey}', ['math'], group_by := ['sex'])",
    "`percentages`": STUDENTS_CTE + "from percentages('students', 'shelves')",
    "`levels` by sex": "from levels('{survey}', ['math'], group_by := ['sex'])",
    "`gaps` between quartiles": "from gaps('{survey}', ['math'], 'escs', 4, 1, bins := 4)",
    "`ep_by` sex": "from ep_by('{survey}', 'sex', domains := ['math'])",
    "`combined`, of a country": """
        with results as (
            select survey, country, replicate, sum(weight) as estimate from replicate_weights where country = '{country}' group by all
        ) from combined('results')
    """,
}
UDF_QUERIES = {
    "`percentiles`": "from percentiles('{survey}', ['math'])",
    "`correlations`": "from correlations('{survey}', ['math', 'science'])",
    "`regression`, 8 terms": STUDENTS_CTE + "from regression('students', 'math', ['escs', 'sex', 'shelves'])",
    "`logistic_regression`": STUDENTS_CTE + "from logistic_regression('students', 'has_many', ['escs', 'sex'])",
    "`variance_components`": "from variance_components('{survey}', ['math'])",
    "`profile_analysis`": """
        with item_groups as (select item_id, difficulty > 0 as is_hard from item_parameters)
        from profile_analysis('{survey}', categories := 'item_groups', domains := ['math'])
    """,
    "`clustered`, of a country": """
        with scores as (
            pivot (from plausible_values where country = '{country}' and draw = 1) on domain in ('math', 'reading') using first(value)
        ) from clustered('scores', ['math', 'reading'])
    """,
}

# Runs the command line, and writes the seconds spent in the command's Python function to $SECONDS_FILE.
TIMED_COMMAND_SCRIPT = """
import os, pathlib, sys, time
from warehouse import cli, commands
function = getattr(commands, sys.argv[1])

def time_function(*arguments, **options):
    start, result = time.perf_counter(), function(*arguments, **options)
    pathlib.Path(os.environ["SECONDS_FILE"]).write_text(str(time.perf_counter() - start))
    return result

setattr(commands, sys.argv[1], time_function)
cli.main()
"""


@dataclass(frozen=True)
class Dataset:
    """The input files of one size. If `is_small`, each query time is the fastest of three runs."""

    name: str
    survey: str
    books_variable: str
    files: Path
    country: str = "Q00"
    is_small: bool = False

    @property
    def items(self):
        return ITEMS_PATH if self.survey == "pisa2012" else None


def print_row(dataset, task, *cells):
    print(
        "|",
        " | ".join([dataset.name, task, *(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells)]),
        "|",
        flush=True,
    )


def time_command(db, command, *arguments):
    """Return the seconds of a command, the seconds of the Python function that it calls, and its peak memory in GB."""
    seconds_path = db.with_name("seconds.txt")
    command_run = run_command(
        sys.executable,
        "-P",
        "-c",
        TIMED_COMMAND_SCRIPT,
        command,
        "--db",
        db,
        *arguments,
        SECONDS_FILE=str(seconds_path),
    )
    return command_run.seconds, float(seconds_path.read_text()), command_run.gigabytes


def time_build(dataset):
    """Print the times of load and build, in total and by model directory, and return the path of the warehouse."""
    db = create_empty_directory(f"end-to-end-{dataset.files.name}") / "ilsa.duckdb"
    for task, command in {
        "load": ["load", dataset.files, *(["--items", dataset.items] if dataset.items else [])],
        "build": ["build"],
    }.items():
        measurements, disk_gigabytes = measure_disk_usage(lambda command=command: time_command(db, *command))
        print_row(
            dataset, task, *measurements, f"{disk_gigabytes:.1f} GB of disk; the file has {db.stat().st_size / 1e9:.1f}"
        )
    target, seconds = db.with_name("ilsa.duckdb.work") / "target", Counter()
    nodes = json.loads((target / "manifest.json").read_text())["nodes"]
    for result in json.loads((target / "run_results.json").read_text())["results"]:
        model_path = nodes.get(result["unique_id"], {}).get("fqn", [])[1:3]
        seconds[model_path[1] if model_path[:1] == ["intermediate"] else "views and tests"] += result["execution_time"]
    print_row(dataset, "of that", ", ".join(f"{area} {value:.3g}" for area, value in seconds.most_common()))
    return db


def time_queries(dataset, db):
    """Print each query's seconds with `ilsa sql`, a plain DuckDB client and `warehouse.connect`, and the command's GB."""

    def fetch_rows(connect, sql):
        with connect() as connection:
            return connection.sql(sql).df()

    measure = measure_fastest if dataset.is_small else lambda measure_once: measure_once()
    for task, query in (PLAIN_SQL_QUERIES | UDF_QUERIES).items():
        sql = query.format(survey=dataset.survey, books=dataset.books_variable, country=dataset.country)
        command = measure(lambda sql=sql: run_ilsa(db, "sql", sql))
        python_seconds, rows = measure(
            lambda sql=sql: time_call(lambda: fetch_rows(lambda: warehouse.connect(db), sql))
        )
        assert len(rows) or dataset.is_small, task
        plain_seconds = "needs Python"
        if task in PLAIN_SQL_QUERIES:
            plain_seconds, _ = measure(
                lambda sql=sql: time_call(lambda: fetch_rows(lambda: duckdb.connect(db, read_only=True), sql))
            )
        print_row(dataset, task, command.seconds, plain_seconds, python_seconds, command.gigabytes)


def time_other_commands(dataset, db):
    """Print the times of the other commands and of incremental builds. The last command drops the survey."""
    directory, page = db.parent, db.with_name("report.html")
    print_row(dataset, "build, nothing changed", *measure_fastest(lambda: time_command(db, "build")))
    print_row(dataset, "status", *measure_fastest(lambda: time_command(db, "status")))
    print_row(dataset, "report", *time_command(db, "report", "--out", page), f"{page.stat().st_size / 1e6:.1f} MB")
    print_row(dataset, "export", *time_command(db, "export", directory / "results"))
    dbt = [
        Path(sys.executable).with_name("dbt"),
        "build",
        "--project-dir",
        BENCHMARK_DIRECTORY.parent,
        "--profiles-dir",
        BENCHMARK_DIRECTORY.parent,
    ]
    environment = {
        "ILSA_DB": str(db),
        "DBT_TARGET_PATH": str(directory / "target"),
        "DBT_LOG_PATH": str(directory / "logs"),
    }
    print_row(dataset, "plain dbt build, nothing changed", *run_command(*dbt, **environment)[:2])
    with warehouse.connect(db) as connection:
        connection.sql(
            "select item_id, if(difficulty > 0, 'hard', 'easy') as user_category from item_parameters"
        ).write_csv(str(directory / "categories.csv"))
    scalings = {"national": {"survey": dataset.survey, "countries": [dataset.country]}}
    (directory / "settings.yml").write_text(json.dumps({"scalings": scalings}))
    for task, change in {
        "a new categorization": ["--survey", dataset.survey, "--items", directory / "categories.csv"],
        "a scaling of one country": [directory / "settings.yml"],
    }.items():
        measurements = np.array([time_command(db, "load", *change), time_command(db, "build")])
        print_row(dataset, f"{task}, load and build", *measurements[:, :2].sum(axis=0), measurements[:, 2].max())
    print_row(dataset, "drop", *time_command(db, "drop", dataset.survey))


def create_one_country_dataset():
    return Dataset(
        "One country", "pisa2012", "ST28Q01", write_pisa2012_files(STUDENT_COUNT // COUNTRY_COUNT, 1), is_small=True
    )


def create_pisa2025_dataset():
    return Dataset("PISA 2025", "pisa2025", "ST255Q01JA", write_pisa2025_zips(), country="Q01")  # Q00 is paper-based.


def create_tenfold_dataset():
    return Dataset(
        "Ten times PISA 2012", "pisa2012", "ST28Q01", write_pisa2012_files(10 * STUDENT_COUNT, 10 * COUNTRY_COUNT)
    )


def main():
    for create_dataset in (
        create_one_country_dataset,
        create_pisa2025_dataset,
        *([create_tenfold_dataset] if "ILSA_TENFOLD" in os.environ else []),
    ):
        dataset = create_dataset()
        db = time_build(dataset)
        time_queries(dataset, db)
        time_other_commands(dataset, db)
