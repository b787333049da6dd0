"""Times profile analysis as whole commands, against dexter and on surveys with many forms."""

import shutil
from dataclasses import replace
from itertools import combinations

from benchmarks.timing import (
    BENCHMARK_DIRECTORY,
    DATA_DIRECTORY,
    ILSA_EXECUTABLE,
    create_empty_directory,
    find_rscript,
    measure_fastest,
    print_result,
    run_command,
    run_ilsa,
)
from warehouse.simulation.design import CATEGORIZATIONS, PISA2003_BOOKLETS, Design, create_countries
from warehouse.simulation.tables import write_tables

FEW_FORMS = Design(
    create_countries(40),
    student_count=6800,
    booklets=[clusters for clusters in PISA2003_BOOKLETS if len(clusters) > 1],
    categorizations={name: CATEGORIZATIONS[name] for name in ("format", "content", "competency")},
)
# The dimensions of PISA 2022's science test in the OECD countries, in a file that codes omitted responses as blank.
MANY_FORMS = Design(
    create_countries(37),
    student_count=3352,
    item_count=104,
    booklets=list(combinations(range(6), 2)),
    categorizations={"format": CATEGORIZATIONS["format"]},
    model="gpcm",
    omission_rate=0.046,
)
NEW_CATEGORIZATION_QUERY = """
with item_groups as (select item_id, difficulty > 0 as is_hard from item_parameters)
from profile_analysis('pisa2012', categories := 'item_groups', domains := ['math'])
"""


def time_load_and_build(directory, *options):
    """Return the `Run` of loading the tables in `directory` with `options`, and that of `ilsa build --select profiles`."""
    loaded_db, db = directory / "loaded.duckdb", directory / "ilsa.duckdb"
    loaded_db.unlink(missing_ok=True)
    table_options = [
        argument for kind in ("responses", "items", "students") for argument in (f"--{kind}", directory / f"{kind}.csv")
    ]
    load = run_command(
        ILSA_EXECUTABLE,
        "load",
        "--db",
        loaded_db,
        "--survey",
        "simulated",
        *table_options,
        "--not-reached",
        8,
        *options,
    )
    return load, measure_fastest(
        lambda: run_command(ILSA_EXECUTABLE, "build", "--db", shutil.copy(loaded_db, db), "--select", "profiles")
    )


def write_csv_tables(design, **options):
    directory = create_empty_directory("profiles")
    write_tables(design, directory, "simulated", plausible_values=False, suffix="csv", **options)
    return directory


def compare_with_dexter():
    directory = write_csv_tables(FEW_FORMS)
    (load, build), peer_run = (
        time_load_and_build(directory, "--omitted", 9),
        run_command(find_rscript(), BENCHMARK_DIRECTORY / "peers/dexter.R", directory),
    )
    dexter_seconds = float(peer_run.output.split()[-1])
    peer = "A script with dexter" if dexter_seconds else "dexter is not installed"
    task = "Profiles of 272,000 students in 3 categorizations, from CSV files"
    print_result(task, load.seconds + build.seconds, peer, dexter_seconds and peer_run.seconds)
    print_result("The same from the loaded responses", build.seconds, "dexter `profiles()`", dexter_seconds)

    db, pisa2012_directory = create_empty_directory("profiles") / "ilsa.duckdb", DATA_DIRECTORY / "pisa2012"
    pisa2012_options = [
        "--responses",
        pisa2012_directory / "responses.csv",
        "--items",
        pisa2012_directory / "items.csv",
        "--students",
        pisa2012_directory / "students.csv.gz",
    ]
    run_ilsa(db, "load", "--survey", "pisa2012", *pisa2012_options, "--not-reached", 8)
    run_ilsa(db, "build", "--select", "profiles")
    query_run = measure_fastest(lambda: run_ilsa(db, "sql", NEW_CATEGORIZATION_QUERY))
    peer_seconds = (
        measure_fastest(
            lambda: run_command(find_rscript(), BENCHMARK_DIRECTORY / "peers/dexter_script.R", pisa2012_directory)
        ).seconds
        if dexter_seconds
        else None
    )
    print_result(
        "A new categorization for Germany and Turkey, `ilsa sql`",
        query_run.seconds,
        "A whole script with dexter",
        peer_seconds,
    )


def benchmark_many_forms():
    directory = write_csv_tables(MANY_FORMS, parameters=False)
    (directory / "settings.yml").write_text("profiles: {model: gpcm}")
    build = time_load_and_build(directory, "--not-administered", 9, directory / "settings.yml")[1]
    print_result("124,000 students on 16,000 forms, gpcm", build.seconds, note=f"{build.gigabytes:.1f} GB")

    directory = write_csv_tables(replace(MANY_FORMS, student_count=1352, omission_rate=0.1))
    seconds = {}
    for omitted in ("wrong", "dropped"):
        (directory / "settings.yml").write_text(f"profiles: {{omitted: {omitted}}}")
        seconds[omitted] = time_load_and_build(directory, "--omitted", 9, directory / "settings.yml")[1].seconds
    print_result("50,000 students with `omitted: dropped`", seconds["dropped"], "Without it", seconds["wrong"])


def main():
    compare_with_dexter()
    benchmark_many_forms()
