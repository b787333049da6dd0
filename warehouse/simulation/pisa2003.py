"""Writes a simulated survey as the OECD published PISA 2003: fixed-width text, with unscored responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from loaders.formats.control_file import ControlFile, read_control_file
from warehouse.load_pipeline import Load
from warehouse.simulation.design import Design
from warehouse.simulation.survey import (
    NOT_ADMINISTERED,
    NOT_REACHED,
    OMITTED,
    choose_options,
    simulate_countries,
    simulate_items,
)

STUDENT_FILE_NAME, RESPONSE_FILE_NAME = "INT_stui_2003_v2.txt", "INT_cogn_2003_v2.txt"
_IDENTIFIER_FORMATS = {"CNT": "3a", "SCHOOLID": "5a", "STIDSTD": "5a"}


def write_pisa2003(design: Design, output_directory: Path, survey: str, control_files: Sequence[Path] = ()) -> Load:
    """Write the student file, the cognitive item file and an items table, and return the request that loads them.

    Args:
        design: The survey to simulate, with mathematics as its only domain.
        output_directory: The directory of the files, which is created if necessary.
        survey: The survey name in the request.
        control_files: The SPSS control files that define the layout of the student file and the cognitive item file,
            in that order. By default, minimal ones are written.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    items = simulate_items(replace(design, domains=["math"]))
    control_files = control_files or _write_control_files(output_directory, items.item_id)
    student_layout, response_layout = map(read_control_file, control_files)
    names = [field.variable.name for field in response_layout.fields]
    items["item_id"] = [name for name in names if name[0] == "M" and name[1].isdigit()][: len(items)]
    is_multiple_choice, keys = (items.format == "multiple choice").to_numpy(), 1 + np.arange(len(items)) % 4
    items["codes_1"], items["codes_2"] = np.where(is_multiple_choice, keys, 1), np.where(items.max_score == 2, "2", "")
    items.drop(columns="cluster").to_csv(output_directory / "items.csv", index=False)

    with (
        (output_directory / STUDENT_FILE_NAME).open("wb") as student_file,
        (output_directory / RESPONSE_FILE_NAME).open("wb") as response_file,
    ):
        for country in simulate_countries(design, items):
            student_count = design.student_count
            identifiers = {
                "CNT": np.full(student_count, country.name),
                "SCHOOLID": np.char.zfill((country.school + 1).astype(str), 5),
                "STIDSTD": np.char.zfill(np.arange(1, student_count + 1).astype(str), 5),
            }
            numeric_columns = {"ST03Q01": 1 + country.is_male, "ESCS": country.escs, "W_FSTUWT": country.weight}
            numeric_columns |= {
                f"PV{draw}MATH": values for draw, values in enumerate(country.plausible_values[:, 0].T, 1)
            }
            numeric_columns |= {
                f"W_FSTR{replicate}": weights.round(4) for replicate, weights in enumerate(country.fay_weights.T, 1)
            }
            student_file.write(_format_records(student_layout, identifiers | numeric_columns, student_count))

            raw_codes = np.where(
                is_multiple_choice & (country.codes < 2), choose_options(country.codes, keys), country.codes
            )
            symbols = {NOT_ADMINISTERED: "n", NOT_REACHED: "r", OMITTED: "9"}
            codes = np.array([symbols.get(code, str(code)) for code in range(10)])[raw_codes]
            responses = dict(zip(items.item_id, codes.T, strict=True))
            response_file.write(
                _format_records(response_layout, identifiers | {"BOOKID": country.booklet} | responses, student_count)
            )
    return Load(
        [output_directory / STUDENT_FILE_NAME, output_directory / RESPONSE_FILE_NAME, *control_files],
        survey,
        items=[output_directory / "items.csv"],
    )


def _format_records(control: ControlFile, columns: Mapping[str, np.ndarray], student_count: int) -> bytes:
    """Return the fixed-width records in the layout `control`. Fields that are not in `columns` are blank."""
    lines = np.full((student_count, control.width + 2), ord(" "), np.uint8)
    lines[:, -2:] = list(b"\r\n")
    for field in control.fields:
        if field.variable.name in columns:
            width = field.end - field.start
            distinct_values, value_indices = np.unique(columns[field.variable.name], return_inverse=True)
            cells = np.char.rjust(distinct_values.astype(f"S{width}"), width)[value_indices]
            lines[:, field.start : field.end] = cells.view(np.uint8).reshape(student_count, width)
    return lines.tobytes()


def _write_control_files(output_directory: Path, item_ids: pd.Series) -> list[Path]:
    """Write and return minimal control files. A field format is its width, followed by "a" if it is text."""
    numeric_columns = [
        "ESCS",
        *(f"PV{draw}MATH" for draw in range(1, 6)),
        "W_FSTUWT",
        *(f"W_FSTR{replicate}" for replicate in range(1, 81)),
    ]
    files = {
        output_directory / "PISA2003_SPSS_student.txt": (
            STUDENT_FILE_NAME,
            {**_IDENTIFIER_FORMATS, "ST03Q01": "1", **dict.fromkeys(numeric_columns, "9")},
            'ST03Q01 1 "Female" 2 "Male"',
        ),
        output_directory / "PISA2003_SPSS_cognitive_item.txt": (
            RESPONSE_FILE_NAME,
            {**_IDENTIFIER_FORMATS, "BOOKID": "2a", **dict.fromkeys(item_ids, "1a")},
            f'{item_ids.iloc[0]} to {item_ids.iloc[-1]} "n" "N/A" "r" "Not reached" "8" "M/R" "9" "Missing"',
        ),
    }
    for path, (data_file, formats, labels) in files.items():
        ends = np.cumsum([int(field_format[0]) for field_format in formats.values()])
        columns = [
            f"{name} {end - int(field_format[0]) + 1}-{end}" + (" (A)" if field_format.endswith("a") else "")
            for (name, field_format), end in zip(formats.items(), ends, strict=True)
        ]
        path.write_text(
            "\n".join(
                ["* Simulated data.", f'DATA LIST file="{data_file}" /', *columns, ".", f"value labels {labels}.\n"]
            )
        )
    return list(files)
