"""Writes a simulated survey as plain tables."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet

from warehouse.load_pipeline import Load
from warehouse.simulation.design import Design
from warehouse.simulation.survey import NOT_ADMINISTERED, NOT_REACHED, OMITTED, simulate_countries, simulate_items

PARAMETER_COLUMNS = ["difficulty", "step_1", "step_2", "slope", "guessing"]
PISA_SCALES = {"math": "MATH", "reading": "READ", "science": "SCIE"}


def write_tables(
    design: Design,
    output_directory: Path,
    survey: str,
    parameters: bool = True,
    replicates: bool = True,
    plausible_values: bool = True,
    suffix: str = "parquet",
    items: pd.DataFrame | None = None,
) -> Load:
    """Write the tables of responses, students and items, and return the request that loads them.

    Args:
        design: The survey to simulate.
        output_directory: The directory of the files, which is created if necessary.
        survey: The survey name in the request.
        parameters: Whether the items table includes the true item parameters.
        replicates: Whether the students table includes replicate weights.
        plausible_values: Whether the students table includes plausible values.
        suffix: The format of the responses and students, "parquet" or "csv". The items are always CSV.
        items: A table with the columns of `simulate_items`; None to simulate it.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    items = simulate_items(design) if items is None else items
    excluded_columns = ["cluster"] if parameters else ["cluster", *PARAMETER_COLUMNS]
    items.drop(columns=excluded_columns, errors="ignore").to_csv(output_directory / "items.csv", index=False)
    paths = [output_directory / f"responses.{suffix}", output_directory / f"students.{suffix}"]
    writer_type = {"parquet": parquet.ParquetWriter, "csv": arrow_csv.CSVWriter}[suffix]
    with ExitStack() as stack:
        writers: dict[Path, parquet.ParquetWriter] = {}
        for tables in _iterate_country_tables(design, items, replicates, plausible_values):
            for path, table in zip(paths, tables, strict=True):
                if path not in writers:
                    writers[path] = stack.enter_context(writer_type(path, table.schema))
                writers[path].write_table(table)
    codes = {"omitted": [str(OMITTED)], "not_reached": [str(NOT_REACHED)]}
    return Load(
        survey=survey, responses=paths[:1], items=[output_directory / "items.csv"], students=paths[1:], codes=codes
    )


def _iterate_country_tables(
    design: Design, items: pd.DataFrame, replicates: bool, plausible_values: bool
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield the responses table and the students table of each country."""
    for country in simulate_countries(design, items):
        student_count = design.student_count
        identifiers = {
            "student_id": np.char.zfill(np.arange(1, student_count + 1).astype(str), 6),
            "country": [country.name] * student_count,
        }
        responses = {
            **identifiers,
            "school_id": np.char.zfill((country.school + 1).astype(str), 4),
            "booklet": country.booklet,
            "weight": country.weight,
            "sex": np.where(country.is_male, "male", "female"),
        }
        responses |= {name: pa.array(testlets, pa.string()) for name, testlets in country.paths.items()}
        for item_id, codes in zip(items.item_id, country.codes.T, strict=True):
            responses[item_id] = pa.array(codes, mask=codes == NOT_ADMINISTERED)
        students = {**identifiers, "escs": country.escs}
        for domain_index, domain in enumerate(design.domains if plausible_values else ()):
            for draw, values in enumerate(country.plausible_values[:, domain_index].T, 1):
                students[f"PV{draw}{PISA_SCALES[domain]}"] = values
        if replicates:
            students |= {f"W_FSTR{replicate}": weights for replicate, weights in enumerate(country.fay_weights.T, 1)}
        yield pa.table(responses), pa.table(students)
