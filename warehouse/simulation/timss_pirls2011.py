"""Writes a simulated survey as the IEA published the joint TIMSS and PIRLS 2011: SPSS files, by country."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from warehouse.load_pipeline import Load
from warehouse.simulation.design import Design
from warehouse.simulation.survey import (
    NOT_ADMINISTERED,
    NOT_REACHED,
    OMITTED,
    Country,
    choose_options,
    simulate_countries,
    simulate_items,
)

# The design's domains are these sub-domains. A main domain's plausible value is the mean of its sub-domains'.
SUBDOMAINS = {
    "math_number": "ASMNUM", "math_geometry": "ASMGEO", "math_data": "ASMDAT",
    "science_life": "ASSLIF", "science_physical": "ASSPHY", "science_earth": "ASSEAR",
    "reading_literary": "ASRLIT", "reading_informational": "ASRINF",
}  # fmt: skip
MAIN_DOMAINS = {"math": "ASMMAT", "science": "ASSSCI", "reading": "ASRREA"}
ZONE_COUNT = 75


def write_timss_pirls2011(design: Design, output_directory: Path, survey: str) -> Load:
    """Write three SPSS files per country and an items table, and return the request that loads them.

    The items table has each item's `subdomain` and no parameters, so a build calibrates them.

    Args:
        design: The survey to simulate, whose domains are the keys of SUBDOMAINS.
        output_directory: The directory of the files, which is created if necessary.
        survey: The survey name in the request.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    items = simulate_items(design)
    items["item_id"] = [f"{domain[0].upper()}05{index:04}" for index, domain in enumerate(items.domain)]
    for index, country in enumerate(simulate_countries(design, items), 1):
        student_count = design.student_count
        identifiers = {
            "IDCNTRY": np.full(student_count, 9000 + index),
            "IDSCHOOL": country.school + 1,
            "IDSTUD": np.arange(1, student_count + 1),
        }
        design_columns = {
            "IDBOOK": country.booklet,
            "ITSEX": 1 + country.is_male,
            "TOTWGT": country.weight,
            "JKZONE": country.school // 2 % ZONE_COUNT + 1,
            "JKREP": country.school % 2,
            **_build_plausible_value_columns(design, country),
        }
        responses, labels = _encode_responses(items, country.codes)
        books = 1 + np.searchsorted([-1.2, -0.4, 0.4, 1.2], country.escs)
        labels |= {
            "ITSEX": {1: "Girl", 2: "Boy", 9: "Omitted or invalid"},
            "ASBG04": {1: "0-10", 2: "11-25", 3: "26-100", 4: "101-200", 5: "More than 200", 9: "Omitted or invalid"},
        }
        for instrument, columns in {
            "sa": identifiers | responses | design_columns,
            "sg": identifiers | {"ASBG04": np.where(np.arange(student_count) % 50, books, 9)} | design_columns,
            "sh": identifiers | {"ASBGHRL": 10 + 2 * country.escs},
        }.items():
            _write_sav(output_directory / f"a{instrument}{country.name.lower()}b1.sav", columns, labels)
    table = items[["item_id", "domain"]].rename(columns={"domain": "subdomain"})
    table.to_csv(output_directory / "items.csv", index=False)
    return Load(sorted(output_directory.glob("*.sav")), survey, items=[output_directory / "items.csv"])


def _build_plausible_value_columns(design: Design, country: Country) -> dict[str, np.ndarray]:
    scales = {SUBDOMAINS[name]: country.plausible_values[:, i] for i, name in enumerate(design.domains)}
    for domain, stem in MAIN_DOMAINS.items():
        scales[stem] = country.plausible_values[:, [name.startswith(domain) for name in design.domains]].mean(axis=1)
    return {f"{stem}0{draw}": values for stem, draws in scales.items() for draw, values in enumerate(draws.T, 1)}


def _encode_responses(
    items: pd.DataFrame, codes: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, dict[Any, str]]]:
    """Return the response codes and the value labels of each item.

    A code is the option for a multiple-choice item, the score for another reading item, and else TIMSS's two-digit code.
    """
    keys = 1 + np.arange(len(items)) % 4
    responses, labels = {}, {}
    for item, key, scores, options in zip(
        items.itertuples(), keys, codes.T, choose_options(codes, keys).T, strict=True
    ):
        not_reached, omitted, response_codes = 6, 9, scores
        score_labels = [
            "Incorrect response",
            *["Partially correct response"] * (item.max_score - 1),
            "Correct response",
        ]
        if item.format == "multiple choice":
            response_codes, code_labels = (
                options,
                {i: f"{letter}*" if i == key else letter for i, letter in enumerate("ABCD", 1)},
            )
        elif item.domain.startswith("reading"):
            code_labels = dict(enumerate(score_labels))
        else:
            not_reached, omitted, response_codes = 96, 99, np.where(scores, 10 * scores, 79)
            code_labels = dict(zip((79, 10, 20), score_labels, strict=False))
        conditions = [scores == NOT_ADMINISTERED, scores == NOT_REACHED, scores == OMITTED]
        responses[item.item_id] = np.select(conditions, [np.nan, not_reached, omitted], response_codes)
        labels[item.item_id] = code_labels | {not_reached: "Not reached", omitted: "Omitted or invalid"}
    return responses, labels


def _write_sav(path: Path, columns: dict[str, np.ndarray], labels: dict[str, dict[Any, str]]) -> None:
    value_labels = {name: labels[name] for name in columns if name in labels}
    missing_codes: dict[str, Any] = {
        name: [code for code, label in code_labels.items() if label.startswith(("Not ", "Omitted"))]
        for name, code_labels in value_labels.items()
    }
    column_labels = {"ASBG04": "Books in the home", "ASBGHRL": "Home resources for learning"}
    pyreadstat.write_sav(
        pd.DataFrame(columns, dtype=float), path, "Simulated data", [column_labels.get(name, "") for name in columns],
        row_compress=True, variable_value_labels=value_labels, missing_ranges=missing_codes,
    )  # fmt: skip
