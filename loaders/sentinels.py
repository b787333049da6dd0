"""Finds the sentinels of a numeric column: values such as 9, 97 or 9999 that are probably missing codes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

# 5 to 9, 95 to 99, 995 to 999 and so on; the same with decimals, such as 99.99; and their negatives.
_CODE = re.compile(r"-?(9*[5-9]|9+\.9*[5-9](?<=\.\d\d))")
# The codes that single precision rounds, by the value that it stores. 99999997 to 99999999 all become 1e8.
_ROUNDED_CODES = {
    float(np.float32(code)): code
    for text in (
        *(f"{'9' * digit_count}.9{last}" for digit_count in range(2, 6) for last in range(5, 10)),
        *("9" * digit_count for digit_count in range(8, 16)),
    )
    for code in (float(text), -float(text))
}


@dataclass(frozen=True)
class Sentinels:
    """The extreme values of a column that look like missing codes, by how strong the evidence is."""

    certain: tuple[float, ...] = ()
    ambiguous: tuple[float, ...] = ()  # separated from the other values, but possibly valid
    possible: tuple[float, ...] = ()  # adjacent to the other values; reported only if other columns have such sentinels


@dataclass
class ColumnSummary:
    """The extreme values of a column. Its size does not depend on the number of rows."""

    highest: set[float] = field(default_factory=set)  # of each batch, down to the first value that is not a code
    lowest: set[float] = field(default_factory=set)  # of each batch, up to the first value that is not a code
    has_fractions: bool = False  # among the values below 10

    def update(self, values: np.ndarray) -> None:
        """Add a batch of values, without NaN."""
        if not len(values):
            return
        highest = _collect_extremes(values, 1)
        self.highest.update(highest)
        self.lowest.update(_collect_extremes(values, -1))
        if highest[-1] < 10 and not self.has_fractions:
            self.has_fractions = bool(((values != np.floor(values)) & (values <= highest[-1])).any())

    def find_sentinels(self) -> Sentinels:
        """Return the sentinels among the values that were added."""
        codes, maximum = _split_codes(self.highest, 1)
        negative_codes, minimum = _split_codes(self.lowest, -1)
        positive = _classify_codes(codes, maximum, self.has_fractions, min(self.lowest, default=0))
        negative = [
            code
            for code in negative_codes
            if code <= -9 and minimum is not None and (minimum >= 0 or -code > 2 * max(-minimum, maximum or 0))
        ]
        # If -9 is a sentinel, -8 and -7 may belong to the same series of codes.
        ambiguous = [code for code in negative_codes if code not in negative] if negative else []
        return Sentinels((*negative, *positive.certain), (*ambiguous, *positive.ambiguous), positive.possible)


def restore_rounded_codes(values: np.ndarray) -> np.ndarray:
    """Return the `values` of a single-precision column with its codes as they were typed."""
    is_rounded = np.isin(values, list(_ROUNDED_CODES))
    restored = values.copy()
    restored[is_rounded] = [_ROUNDED_CODES[value] for value in values[is_rounded]]
    return restored


def find_score_sentinels(scores: np.ndarray) -> np.ndarray:
    """Return a mask of the sentinels among one domain's plausible values, of shape (student_count, draw_count).

    A code is a sentinel if all draws of a student have it. A code of -99 or less is one even in a single draw.
    """
    is_uniform = (scores == scores[:, :1]).all(axis=1, keepdims=True)
    if scores.shape[1] == 1:
        is_uniform &= (scores <= -9) | (scores >= 997)
    is_suspect = is_uniform | (scores <= -99)
    # The IEA truncates its scales at 5 and 995.
    codes = [v for v in np.unique(scores[is_suspect]).tolist() if is_code(abs(v), 1) and abs(v) % 10 not in (5, 6)]
    # Where the draws of other students vary, a whole number such as 0 or -88 in all draws is also a sentinel.
    has_varying_draws = (np.ptp(scores, axis=1) > 0).any()
    is_placeholder = has_varying_draws & is_uniform & (scores <= 0) & (scores == np.floor(scores))
    return np.asarray(is_placeholder | (is_suspect & np.isin(scores, codes)))


def is_code(value: float, sign: int) -> bool:
    """Return True if `value` has the sign `sign` and the digits of a missing code."""
    return value * sign > 0 and bool(_CODE.fullmatch(f"{value:.15g}")) and (value % 1 == 0 or abs(value) > 99)


def _collect_extremes(values: np.ndarray, sign: int) -> list[float]:
    """Return the distinct values from the highest (`sign` 1) or lowest (-1) on, up to the first that is not a code."""
    extremes: list[float] = []
    while len(values):
        extremes.append(float(values.max() if sign > 0 else values.min()))
        if not is_code(extremes[-1], sign):
            break
        values = values[values != extremes[-1]]
    return extremes


def _split_codes(extremes: Iterable[float], sign: int) -> tuple[list[float], float | None]:
    """Return the codes beyond all other values in ascending order, and the most extreme other value."""
    ordered = sorted(extremes, reverse=sign > 0)
    codes = list(takewhile(lambda value: is_code(value, sign), ordered))
    return sorted(codes), next(iter(ordered[len(codes) :]), None)


def _classify_codes(codes: list[float], maximum: float | None, has_fractions: bool, minimum: float) -> Sentinels:
    """Classify the ascending `codes` above `maximum`, the highest value that is not a code."""
    if not codes:
        return Sentinels()
    if codes[-1] < 10:
        return _classify_digits(codes, maximum, has_fractions, minimum)
    # The codes of one column have the same number of digits, so a shorter one may be a real value.
    longest = tuple(code for code in codes if code > codes[-1] / 2)
    shorter = _classify_codes(codes[: -len(longest)], maximum, has_fractions, minimum)
    if maximum is None and len(longest) == len(codes) and longest[0] < 100:
        return Sentinels(possible=longest)  # such as the birth years 96 and 97
    if longest[0] <= 2 * (maximum or 0):
        return Sentinels(possible=longest)
    if maximum == 0 and longest == tuple(codes) and longest[0] < 100:
        return Sentinels(ambiguous=longest)  # such as the birth years 99 and 00
    return Sentinels(longest, shorter.certain)


def _classify_digits(codes: list[float], maximum: float | None, has_fractions: bool, minimum: float) -> Sentinels:
    """Classify ascending single-digit `codes` above `maximum`, the highest value that is not a code."""
    if maximum is None:
        return Sentinels(possible=tuple(code for code in codes if code >= 8))
    if has_fractions:
        return Sentinels((9,)) if codes == [9] and 2 * maximum < 9 else Sentinels(possible=tuple(codes))
    after_gap = next((codes[i:] for i, previous in enumerate([maximum, *codes[:-1]]) if codes[i] > previous + 1), [])
    high = tuple(code for code in codes if code >= 8)
    if high and minimum >= 1 and after_gap == codes and codes[0] > maximum + 2:
        return Sentinels(tuple(codes))  # options from 1 on, then codes such as PISA's 7, 8, 9 or the IEA's 6, 9
    if 7 not in codes and high:
        return Sentinels(high, tuple(code for code in after_gap if code < 8))
    if 7 in after_gap and high:
        return Sentinels(ambiguous=tuple(after_gap))
    return Sentinels(possible=tuple(after_gap) or high)
