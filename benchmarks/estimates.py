"""Times the estimate macros against BIFIEsurvey, or against R's survey package if BIFIEsurvey is not installed."""

import numpy as np
import pandas as pd

import warehouse
from benchmarks.timing import create_empty_directory, measure_fastest, print_result, run_ilsa, run_r_script, time_call
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.survey import compute_fay_weights, simulate_countries, simulate_items

DESIGN = Design(create_countries(20), student_count=5820, domains=("math", "science"), item_count=7, school_size=31)
STUDENTS_CTE = "with students as (select *, books::integer::varchar as shelves from background_pisa2015) "
# For each analysis name of peers/estimates.R, a description and a query that returns the standard errors to compare.
QUERIES = {
    "means": (
        "Means by sex",
        "select se from means('students', ['math'], group_by := ['sex']) where statistic = 'mean'",
    ),
    "percentages": ("Percentages", "select se from percentages('students', 'shelves')"),
    "correlation": (
        "A correlation",
        "select se from correlations('students', ['math', 'science']) where other = 'science'",
    ),
    "regression": (
        "A regression with 8 terms",
        "select se from regression('students', 'math', ['escs', 'sex', 'shelves']) where statistic = 'coefficient'",
    ),
}


def simulate_students():
    """Yield the students of each country. As in PISA's files, the weights vary within a school by sex and grade."""
    random = np.random.default_rng(1)
    for country in simulate_countries(DESIGN, simulate_items(DESIGN)):
        student_count = DESIGN.student_count
        weight = country.weight * (1 + 0.05 * country.is_male + 0.1 * (random.random(student_count) < 0.02))
        columns = {
            "country": country.name,
            "student_id": np.arange(student_count),
            "school_id": country.school,
            "weight": weight,
            "sex": np.where(country.is_male, "male", "female"),
            "escs": country.escs + random.normal(0, 1e-3, student_count).round(4),
            "books": np.digitize(country.escs + random.normal(size=student_count), [-1, 0, 1, 1.7, 2.5]) + 1,
        }
        for domain_index, scale in enumerate(("MATH", "SCIE")):
            student_means = country.plausible_values[:, domain_index].mean(axis=1)
            columns |= {
                f"PV{draw}{scale}": (student_means + random.normal(0, 27, student_count)).round(3)
                for draw in range(1, 11)
            }
        columns |= {
            f"W_FSTR{number}": replicate
            for number, replicate in enumerate(compute_fay_weights(weight, country.school).T, 1)
        }
        yield pd.DataFrame(columns)


def main():
    directory = create_empty_directory("estimates")
    db = directory / "ilsa.duckdb"
    pd.concat(simulate_students()).to_csv(directory / "students.csv", index=False)
    run_ilsa(db, "load", "--survey", "pisa2015", "--students", directory / "students.csv")
    run_ilsa(db, "build", "--select", "data")
    for name, (task, sql) in QUERIES.items():
        sql = STUDENTS_CTE + sql
        with warehouse.connect(db) as connection:
            seconds, standard_errors = measure_fastest(
                lambda sql=sql: time_call(lambda: connection.execute(sql).fetchall())
            )
        command = measure_fastest(lambda sql=sql: run_ilsa(db, "sql", sql))
        peer_seconds, is_bifie, peer_mean_se = measure_fastest(
            lambda name=name: run_r_script("estimates.R", directory, name)
        )
        assert not peer_seconds or abs(np.mean(standard_errors) / peer_mean_se - 1) < 1e-4, (
            np.mean(standard_errors),
            peer_mean_se,
        )
        peer = "BIFIEsurvey" if is_bifie else "R survey" if peer_seconds else "BIFIEsurvey is not installed"
        print_result(
            f"{task}: 116,400 students", seconds, peer, peer_seconds, f"As a whole command: {command.seconds:.2g} s"
        )
