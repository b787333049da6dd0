"""Random sequences of loads. Each sequence is a survey in one shared warehouse, so a single build covers all of them."""

import json

import numpy as np
import pandas as pd
import pytest

from loaders.database import open_for_writing
from loaders.errors import Refusal
from tests.cli_runner import query
from warehouse.load_pipeline import Load, load, load_into
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.tables import write_tables

DESIGN = Design(create_countries(2), 120, item_count=14, booklets=[[0]], school_size=10)
STUDENT_KEY = ["student_id", "country"]
SPLIT_SEEDS, HISTORY_SEEDS = range(4), range(2)
VIEWS = [
    "students",
    "responses",
    "items",
    "item_categories",
    "item_parameters",
    "achievement",
    "excess_percentages",
    "variables",
]


def split_table(table, key, column_groups, rng):
    """Yield up to four possibly overlapping subtables that cover `table`, without splitting any of `column_groups`."""
    for rows in split_indices(np.arange(len(table)), rng):
        for group_indices in split_indices(np.arange(len(column_groups)), rng):
            yield table.iloc[rows][
                [*key, *(column for group_index in group_indices for column in column_groups[group_index])]
            ]


def split_indices(indices, rng):
    shuffled, cut = rng.permutation(indices), rng.integers(1, len(indices))
    return [indices] if rng.random() < 0.3 else [shuffled[:cut], shuffled[cut - rng.integers(2) :]]


def generate_split_loads(full_load, directory, seed):
    """Yield loads of the data of `full_load` in random chunks and order. The list of items is always loaded first."""
    rng = np.random.default_rng(seed)
    responses, students, items = (
        pd.read_parquet(*full_load.responses),
        pd.read_parquet(*full_load.students),
        pd.read_csv(*full_load.items),
    )
    design_columns = ["school_id", "booklet", "weight", "sex"]
    if seed % 2:
        students, responses = students.join(responses[design_columns]), responses.drop(columns=design_columns)
    item_column_groups = [
        ["domain", "format"],
        ["content", "competency"],
        ["context"],
        list(items.loc[:, "max_score":]),
    ]
    response_column_groups = [[item] for item in items.item_id]
    for number, name in enumerate(design_columns[: 4 * (1 - seed % 2)]):
        response_column_groups[number].append(name)
    series = [list(students.filter(like=prefix)) for prefix in ("PV", "W_FSTR")]
    student_column_groups = series + [[name] for name in ["escs", *design_columns] if name in students]
    initial_chunks = [("items", items[["item_id"]])]
    other_chunks = [
        *(("items", chunk) for chunk in split_table(items, ["item_id"], item_column_groups, rng)),
        *(("responses", chunk) for chunk in split_table(responses, STUDENT_KEY, response_column_groups, rng)),
        *(("students", chunk) for chunk in split_table(students, STUDENT_KEY, student_column_groups, rng)),
    ]
    for number, (kind, chunk) in enumerate(
        initial_chunks + [other_chunks[index] for index in rng.permutation(len(other_chunks))]
    ):
        path = directory / f"split{seed}-{number}.csv"
        chunk.to_csv(path, index=False)
        yield Load(survey=f"split{seed}", **{kind: [path]}, codes=full_load.codes if kind == "responses" else {})


def run_random_loads(db, directory, seed):
    """Load small random files, and return the cells that should remain, tracked per file and country."""
    rng, files = np.random.default_rng(seed), {}
    for _ in range(12):
        name, is_replacing = f"{rng.choice(list('abc'))}.csv", bool(rng.random() < 0.15)
        rows = [(student, country) for country in ("AAA", "BBB") for student in "123" if rng.random() < 0.5] or [
            ("1", "AAA")
        ]
        columns = [column for column in "uvx" if rng.random() < 0.6] or ["u"]
        cells = {(*row, column): int(rng.choice([1, 2], p=[0.85, 0.15])) for row in rows for column in columns}
        countries = {country for _, country in rows}
        retained_files = {
            (file, country): file_cells
            for (file, country), file_cells in files.items()
            if country not in countries or not (is_replacing or file == name)
        }
        is_conflict = any(
            file_cells.get(cell, value) != value
            for file_cells in retained_files.values()
            for cell, value in cells.items()
        )
        earlier_rows = {cell[:2] for country in countries for cell in files.get((name, country), ())}
        is_removal = not is_replacing and not earlier_rows <= set(rows)
        table = pd.DataFrame(rows, columns=STUDENT_KEY).assign(
            **{column: [cells[*row, column] for row in rows] for column in columns}
        )
        table.to_csv(directory / name, index=False)
        request = Load(survey=f"history{seed}", students=[directory / name], replace=is_replacing)
        if is_removal or is_conflict:
            with pytest.raises(Refusal, match="remove its rows" if is_removal else "disagree"):
                load(db, request)
        else:
            load(db, request)
            files = retained_files | {
                (name, country): {cell: v for cell, v in cells.items() if cell[1] == country} for country in countries
            }
    return sorted({(*cell, value) for file_cells in files.values() for cell, value in file_cells.items()})


@pytest.fixture(scope="module")
def db(shared_warehouse):
    def load_data(db):
        directory = db.parent
        full_load = write_tables(DESIGN, directory, "whole")
        (directory / "cells.json").write_text(
            json.dumps([run_random_loads(db, directory, seed) for seed in HISTORY_SEEDS])
        )
        with open_for_writing(db) as connection:
            for request in [
                full_load,
                *(request for seed in SPLIT_SEEDS for request in generate_split_loads(full_load, directory, seed)),
            ]:
                load_into(connection, request, directory)

    return shared_warehouse("load-sequences", load_data, is_new=True)  # loading into a built one is twice as slow


@pytest.mark.parametrize("seed", SPLIT_SEEDS)
def test_results_do_not_depend_on_how_data_is_split_or_ordered(db, seed):
    for view in [*VIEWS, "notes", "background_{}"]:
        actual, expected = (
            query(db, f"select * exclude (survey) from {view.format(survey)} where survey = '{survey}' order by all")
            for survey in (f"split{seed}", "whole")
        )
        assert len(expected)
        pd.testing.assert_frame_equal(actual, expected, obj=view, rtol=1e-9)


@pytest.mark.parametrize("seed", HISTORY_SEEDS)
def test_value_is_removed_only_by_a_new_file_version_or_by_replace(db, seed):
    actual = query(db, f"from background_history{seed}").filter([*STUDENT_KEY, *"uvx"]).melt(STUDENT_KEY).dropna()
    assert sorted(actual.to_numpy().tolist()) == json.loads((db.parent / "cells.json").read_text())[seed]
