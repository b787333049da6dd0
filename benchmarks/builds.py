"""Times first and incremental builds as whole commands."""

import numpy as np
import pandas as pd

from benchmarks.pisa2012 import write_pisa2012_files
from benchmarks.timing import DATA_DIRECTORY, ILSA_EXECUTABLE, create_empty_directory, print_result, run_command

PISA_DIRECTORY = DATA_DIRECTORY / "pisa2012"


def write_wide_survey(directory):
    """Write 1,000 students with 20 items and 2,000 background variables, and the items table."""
    random = np.random.default_rng(0)
    items = pd.DataFrame({"item_id": [f"i{number}" for number in range(20)], "format": ["a", "b"] * 10})
    scores = (random.logistic(size=(1000, 20)) < random.normal(size=(1000, 1))).astype(int)
    variables = {
        f"v{i}": random.normal(size=1000).round(3) if i % 2 else random.integers(1, 5, 1000) for i in range(2000)
    }
    pd.DataFrame(scores, columns=items.item_id).join(pd.DataFrame(variables)).to_csv(
        directory / "wide.csv", index_label="student_id"
    )
    items.to_csv(directory / "wide_items.csv", index=False)


def measure_builds():
    """Return the `Run` of each kind of build, starting with an empty cache."""
    directory, runs = create_empty_directory("builds"), {}

    def run_with_private_cache(db, name, *arguments):
        return run_command(
            ILSA_EXECUTABLE,
            name,
            "--db",
            directory / f"{db}.duckdb",
            *arguments,
            XDG_CACHE_HOME=str(directory / "cache"),
        )

    runs["The demo, after installing"] = run_with_private_cache("demo", "demo")

    items, repetitions = pd.read_csv(PISA_DIRECTORY / "items.csv"), []
    table_options = [
        "--responses",
        PISA_DIRECTORY / "responses.csv",
        "--students",
        PISA_DIRECTORY / "students.csv.gz",
        "--not-reached",
        8,
    ]
    (directory / "settings.yml").write_text("profiles: {max_missing: 3}")
    for db in ("first", "second"):
        items.to_csv(directory / "items.csv", index=False)
        run_with_private_cache(db, "load", "--survey", "pisa2012", "--items", directory / "items.csv", *table_options)
        repetition = {
            "Germany and Turkey: the first build": run_with_private_cache(db, "build"),
            "Nothing changed": run_with_private_cache(db, "build"),
        }
        items.assign(user_category=np.resize(["a", "b", "c"], len(items))).to_csv(directory / "items.csv", index=False)
        run_with_private_cache(db, "load", "--survey", "pisa2012", "--items", directory / "items.csv")
        repetition["A new categorization"] = run_with_private_cache(db, "build")
        run_with_private_cache(db, "load", directory / "settings.yml")
        repetitions.append(repetition | {"One profile setting": run_with_private_cache(db, "build")})
    runs |= {task: min(repetition[task] for repetition in repetitions) for task in repetitions[0]}

    write_wide_survey(directory)
    run_with_private_cache(
        "wide",
        "load",
        "--survey",
        "wide",
        "--responses",
        directory / "wide.csv",
        "--items",
        directory / "wide_items.csv",
    )
    runs["1,000 students with 2,000 variables"] = run_with_private_cache("wide", "build")

    load, build = (
        run_with_private_cache("all", "load", write_pisa2012_files(), "--items", PISA_DIRECTORY / "items.csv"),
        run_with_private_cache("all", "build"),
    )
    runs["PISA 2012's size, files to every view"] = build._replace(seconds=load.seconds + build.seconds)
    runs["The same, nothing changed"] = run_with_private_cache("all", "build")
    return runs


def main():
    for task, build in measure_builds().items():
        print_result(task, build.seconds, note=f"{build.gigabytes:.1f} GB")
