"""Times calibration and scaling against TAM and mirt.

The peers only fit three dimensions if they are listed in the environment: ILSA_SLOW_PEERS="mirt TAM".
"""

import os

import pandas as pd

import warehouse
from benchmarks.timing import (
    BENCHMARK_DIRECTORY,
    DATA_DIRECTORY,
    create_empty_directory,
    find_rscript,
    measure_fastest,
    print_result,
    run_command,
    run_ilsa,
    run_r_script,
    time_call,
)
from warehouse.load_pipeline import Load
from warehouse.simulation.design import Design
from warehouse.simulation.tables import write_tables
from warehouse.simulation.timss_pirls2011 import SUBDOMAINS

EIGHT_DIMENSIONS = Design({"A": 0.0}, 4000, list(SUBDOMAINS), item_count=15, booklets=[[0]])


def time_model(request, settings, model):
    """Return the seconds of load and build together, the seconds of the SQL of the dbt `model` alone, and its deviance."""
    directory = create_empty_directory("scaling-warehouse")
    (directory / "settings.yml").write_text(f"typologies: {{}}\n{settings}")
    db, [responses], [items] = directory / "ilsa.duckdb", request.responses, request.items
    codes = [
        argument for status, [code] in request.codes.items() for argument in (f"--{status.replace('_', '-')}", code)
    ]
    load = run_ilsa(
        db,
        "load",
        "--survey",
        request.survey,
        "--responses",
        responses,
        "--items",
        items,
        *codes,
        directory / "settings.yml",
    )
    total_seconds = load.seconds + run_ilsa(db, "build").seconds
    sql = next(directory.glob(f"*.work/target/compiled/**/{model}.sql")).read_text()
    with warehouse.connect(db) as connection:
        seconds, result = measure_fastest(lambda: time_call(lambda: connection.sql(sql).to_arrow_table()))
    return total_seconds, seconds, -2 * result["log_likelihood"][0].as_py()


def main():
    directory = create_empty_directory("scaling")
    responses, items = (
        directory / "germany.csv",
        pd.read_csv(DATA_DIRECTORY / "pisa2012/items.csv")[["item_id", "domain"]],
    )
    pd.read_csv(DATA_DIRECTORY / "pisa2012/responses.csv", dtype=str).query("country == 'DEU'").drop(
        columns="weight"
    ).to_csv(responses, index=False)
    germany = Load([], "germany", [responses], [directory / "items.csv"], codes={"not_reached": ["8"]})

    items.query("domain == 'math'").to_csv(directory / "items.csv", index=False)
    for model in ("pcm", "gpcm"):
        total_seconds, seconds, deviance = time_model(
            germany, f"scalings: {{}}\nprofiles: {{model: {model}}}", "int_calibrations"
        )
        for peer in ("TAM", "mirt"):
            peer_run = measure_fastest(
                lambda peer=peer, model=model: run_command(
                    find_rscript(), BENCHMARK_DIRECTORY / "peers/irt.R", directory, peer, model
                )
            )
            peer_seconds, peer_deviance = map(float, peer_run.output.split()[-2:])
            print_result(
                f"Calibration, {model}, from a CSV file", total_seconds, f"A script with {peer}", peer_run.seconds
            )
            print_result(
                f"Calibration, {model}, 5,001 × 84",
                seconds,
                peer,
                peer_seconds,
                f"Deviance {deviance:,.1f}; the peer's {peer_deviance:,.1f}",
            )

    items.to_csv(directory / "items.csv", index=False)
    total_seconds, seconds, deviance = time_model(
        germany, "scalings: {a: {survey: germany, conditioning: []}}", "int_scaling_fits"
    )
    task = "Three dimensions with five plausible values, 5,001 × 179"
    print_result(task, seconds, note=f"Deviance {deviance:,.0f}; from a CSV file {total_seconds:.2g} s")
    for peer in os.environ.get("ILSA_SLOW_PEERS", "").split():
        peer_seconds, peer_deviance = run_r_script("irt.R", directory, peer, "pcm")
        print_result(task, seconds, peer, peer_seconds, f"Deviance {deviance:,.0f}; the peer's {peer_deviance:,.0f}")

    _, seconds, _ = time_model(
        write_tables(EIGHT_DIMENSIONS, directory, "eight", plausible_values=False), "", "int_scaling_fits"
    )
    print_result("Eight dimensions with five plausible values, 4,000 × 120", seconds)
