"""Refuses a file in which two columns are candidates for one role and have conflicting values."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells, sex
from loaders.countries import convert_countries, find_country_code, is_country_conflict
from loaders.errors import Refusal
from loaders.formatting import format_option
from loaders.missing_codes import add_labelled_codes
from loaders.options import ReadOptions
from loaders.roles import OFFICIAL_SEX_NAMES, ROLE_NAMES, add_sex_codes, find_candidates, find_sex_names
from loaders.source import Source, Variable, normalize_name
from loaders.store.design import DesignReader
from loaders.studies import Survey

# Factors of the student's weight, replicates, and the weights of schools and teachers.
_OTHER_WEIGHT = re.compile(r".*(fac|adj|sch|tch|teach|class|rep|bwt|trim).*|(mat|sci)wgt|.*(wgt|wt|weight)_?\d+")
_ROUNDING_TOLERANCE = 0.01


def find_alternatives(
    source: Source, design: Mapping[str, Variable], survey: str, options: ReadOptions
) -> list[tuple[str, Variable]]:
    """Return (role, column) for each further column with a name for country or sex, unless --column selects one."""
    official_sex = [
        name for name in find_sex_names(source, Survey.from_name(survey)) if name.lower() in OFFICIAL_SEX_NAMES
    ]
    names = {"country": ROLE_NAMES["country"], "sex": (*ROLE_NAMES["sex"], *official_sex)}
    return [
        (role, add_sex_codes(add_labelled_codes(other)))
        for role in names
        if role in design and not source.find(options.columns.get(role) or "")
        for other in filter(None, map(source.find, names[role]))
        if other.name != design[role].name
    ]


def require_equal_alternatives(reader: DesignReader) -> None:
    """Raise Refusal if a row of the reader's batch has conflicting countries or sexes in alternative columns."""
    for role, other in reader.layout.alternatives:
        primary = reader.layout.design[role]
        columns = [
            reader.read_labels(v)
            if role == "sex"
            else convert_countries(reader, v, cells.to_identifier(reader.batch[v.name]))
            for v in (primary, other)
        ]
        pairs = pa.table([*columns, reader.row_numbers], ["first", "second", "row"]).drop_null()
        distinct = pairs.group_by(["first", "second"], use_threads=False).aggregate([("row", "min")])
        for first, second, row in zip(
            *(distinct[name].to_pylist() for name in ("first", "second", "row_min")), strict=True
        ):
            if sex.is_conflict(first, second) if role == "sex" else _is_country_name_conflict(first, second):
                raise Refusal(
                    f"{reader.file_name}: in row {row}, {primary.name} says {first} and {other.name} says {second}. "
                    f"{_format_column_choice(role, primary, other)}"
                )


def require_one_weight(source: Source, design: Mapping[str, Variable], tolerance: float) -> None:
    """Raise Refusal if another candidate for the student weight differs from that of `design` by over `tolerance`."""
    weight = design["weight"]
    if weight.is_text:
        return
    others = [v for v in map(source.find, ROLE_NAMES["weight"]) if v and v.name != weight.name and not v.is_text]
    for other in others:
        _require_equal_weights(source, weight, other, tolerance)
    if others or normalize_name(weight.name) != "weight":
        return
    # `weight` may be body weight. A senate or house weight that is proportional to it shows that it is not.
    labels = {v.name: v.label for v in source.variables if not v.is_text and v.name != weight.name}
    names = [name for name in find_candidates("weight", labels) if not _OTHER_WEIGHT.fullmatch(normalize_name(name))]
    candidates = list(filter(None, map(source.find, names)))
    if candidates and not any(_is_proportional(source, weight, other, design.get("country")) for other in candidates):
        raise Refusal(
            f"{source.name}: {weight.name} and {candidates[0].name} may both be the sampling weight, and they are not "
            f"proportional. {_format_column_choice('weight', weight, candidates[0])}"
        )


def _is_country_name_conflict(first: str, second: str) -> bool:
    """Return True if two values denote different countries. Numbers that were not converted to codes never conflict."""
    is_number = first.isdecimal() or second.isdecimal()
    return not is_number and is_country_conflict(find_country_code(first), find_country_code(second))


def _require_equal_weights(source: Source, weight: Variable, other: Variable, tolerance: float) -> None:
    row_count = 0
    for batch in source.batches([weight.name, other.name]):
        first, second = batch.columns
        is_different = pc.greater(pc.abs(pc.subtract(first, second)), pc.multiply(pc.abs(first), tolerance))
        if (index := pc.index(is_different, True).as_py()) >= 0:
            raise Refusal(
                f"{source.name}: row {source.get_row_numbers(row_count, len(batch))[index]} has two weights, {weight.name} "
                f"{first[index]} and {other.name} {second[index]}. {_format_column_choice('weight', weight, other)}"
            )
        row_count += len(batch)


def _is_proportional(source: Source, weight: Variable, other: Variable, country: Variable | None) -> bool:
    """Return True if `other` is a multiple of `weight` within each country, up to rounding."""
    table = pa.concat_tables(source.batches([v.name for v in (weight, other, country) if v]))
    frame = pa.table(
        {
            "weight": cells.mask_missing(table[weight.name], weight),
            "other": cells.mask_missing(table[other.name], other),
            "country": table[country.name] if country else pa.repeat("", len(table)),
        }
    ).drop_null().to_pandas()  # fmt: skip
    sums = frame.groupby("country").transform("sum")
    expected = frame["weight"] * sums["other"] / sums["weight"]
    return bool(((frame["other"] - expected).abs() <= _ROUNDING_TOLERANCE * (expected + frame["other"].mean())).all())


def _format_column_choice(role: str, *variables: Variable) -> str:
    return "Choose one: " + " or ".join(format_option("column", {role: v.name}) for v in variables)
