"""The missing values .A to .Z of SAS and Stata, which are encoded as doubles above 1e12 in numeric columns."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders import cells

LETTERED_VALUES = {letter: 1e12 + ord(letter) for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"}
LETTERED_RANGE = (min(LETTERED_VALUES.values()), max(LETTERED_VALUES.values()))


def encode_lettered_values(values: pd.Series) -> pa.Array:
    """Return a numeric column from pyreadstat as doubles, with its letters encoded."""
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values, from_pandas=True).cast(pa.float64(), safe=False)
    indices, distinct = pd.factorize(values)
    numbers = pa.array(
        [LETTERED_VALUES[value.upper()] if isinstance(value, str) else value for value in distinct], pa.float64()
    )
    return numbers.take(pa.array(indices, mask=indices < 0))


def format_lettered_values(numbers: cells.Column) -> cells.Column:
    """Return `numbers` as text in which the encoded values are .A to .Z, as users write them in options."""
    indices = pc.index_in(numbers, pa.array(LETTERED_VALUES.values()))
    return pc.coalesce(pa.array([f".{letter}" for letter in LETTERED_VALUES]).take(indices), cells.to_text(numbers))
