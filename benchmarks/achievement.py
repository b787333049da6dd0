"""Times means with standard errors against R's survey package."""

import duckdb
import numpy as np

import warehouse
from benchmarks.timing import (
    BENCHMARK_DIRECTORY,
    create_empty_directory,
    find_rscript,
    measure_fastest,
    print_result,
    run_command,
    run_ilsa,
    time_call,
)
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.tables import write_tables

DESIGN = Design(create_countries(65), student_count=7469, item_count=7, school_size=12)
MEANS_QUERY = "select se from means('pisa2012', ['math']) where statistic = 'mean'"


def time_load_build_and_query(directory):
    """Return the total seconds of loading weighted.csv, building and querying, and the path of the warehouse."""
    db = create_empty_directory("achievement-warehouse") / "ilsa.duckdb"
    commands = [
        run_ilsa(db, "load", "--survey", "pisa2012", "--students", directory / "weighted.csv"),
        run_ilsa(db, "build", "--select", "data"),
        run_ilsa(db, "sql", MEANS_QUERY),
    ]
    return sum(command.seconds for command in commands), db


def main():
    directory = create_empty_directory("achievement")
    write_tables(DESIGN, directory, "pisa2012", suffix="csv")
    duckdb.sql(
        f"from '{directory}/students.csv' join (select country, student_id, weight from '{directory}/responses.csv') using (country, student_id)"
    ).write_csv(str(directory / "weighted.csv"))
    seconds, db = time_load_build_and_query(directory)
    peer_run = measure_fastest(
        lambda: run_command(find_rscript(), BENCHMARK_DIRECTORY / "peers/survey.R", directory / "weighted.csv")
    )
    peer_query_seconds, peer_mean_se = map(float, peer_run.output.split())
    with warehouse.connect(db) as connection:
        query_seconds, standard_errors = measure_fastest(
            lambda: time_call(lambda: connection.execute(MEANS_QUERY).fetchall())
        )
    assert abs(np.mean(standard_errors) - peer_mean_se) < 1e-6
    print_result(
        "Means of 65 countries and 485,000 students, from a CSV file",
        seconds,
        "A script with R survey",
        peer_run.seconds,
    )
    print_result(
        "The same with an existing warehouse and existing survey designs", query_seconds, "R survey", peer_query_seconds
    )
