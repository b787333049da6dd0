"""Simulates PISA files from a published data dictionary, with its columns, labels and code frequencies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from loaders.source import Variable
from tests.simulation.sav import BLANK, SYSTEM_MISSING, encode_slots, write_sav
from warehouse.simulation.survey import STRATUM_COUNT, compute_fay_weights

# A variable of the dictionary: name, label, type (NUM or CHAR), and values as [code, label, count].
type Entry = Mapping[str, Any]

SCHOOL_SIZE, TESTLET_SIZE, BOOKLET_COUNT, STAGES = 30, 10, 30, ("CORE", "S1", "S2")
_PLAUSIBLE_VALUE_NAME = re.compile(r"PV(\d+)(\w+)")
_MISSING_LABEL = re.compile(r"valid skip|not applicable|invalid|no response|not reached|technical issue", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """A variable and the distribution of its codes. The arrays have an element per code that occurs."""

    variable: Variable
    slots: np.ndarray
    labels: np.ndarray
    cumulative_shares: np.ndarray

    @classmethod
    def from_entry(cls, entry: Entry) -> Column:
        """Return the column of `entry`. The codes of an item are sorted by credit.

        A code such as .R/96 lists the SAS code and the SPSS code, of which the second is used.
        """
        is_text, is_item = entry["type"] == "CHAR", is_scored(entry)
        values: list[tuple[Any, ...]] = [
            (str(code).split("/")[-1], label, count or 0) for code, label, count in entry["values"]
        ]
        values = [(None if code == "SYSTEM MISSING" else code, *rest) for code, *rest in values]
        values = [
            value
            for value in values
            if value[0] is None or (len(value[0]) <= 8 if is_text else re.fullmatch(r"-?[\d.]+", value[0]))
        ]
        labels = {code: label for code, label, _ in values if code is not None}
        missing = tuple(code for code, label in labels.items() if _MISSING_LABEL.search(label))
        if is_item:
            values = sorted(
                (value for value in values if value[0] is not None), key=lambda value: _parse_credit(value[1])
            )
        is_continuous = labels.keys() <= set(missing)
        values = (
            [] if is_continuous else [value for value in values if value[2]] or [(*value[:2], 1) for value in values]
        )
        codes = np.array([("" if is_text else "nan") if code is None else code for code, _, _ in values], str)
        counts = np.cumsum([count for _, _, count in values])
        return cls(
            Variable(entry["name"], is_text, entry["label"], labels, missing),
            encode_slots(codes, is_text) if values else np.empty(0, np.uint64),
            np.array([label for _, label, _ in values], object),
            counts / max(counts, default=1),
        )

    def draw_code_indices(self, uniform: np.ndarray) -> np.ndarray:
        """Return the code index at each quantile in `uniform`."""
        return np.searchsorted(self.cumulative_shares, uniform).clip(max=len(self.cumulative_shares) - 1)


@dataclass(frozen=True)
class Sample:
    """The students to simulate.

    Attributes:
        countries: The country codes.
        student_count: The number of students per country.
        countries_without_sex: The countries whose ST004D01T is missing.
        orphan_count: The number of further students of the first country that only the test file contains.
        seed: The seed of all random streams.
    """

    countries: Sequence[str]
    student_count: int
    countries_without_sex: Sequence[str] = ()
    orphan_count: int = 0
    seed: int = 1


class DictionarySurvey:
    """A simulated survey with files of the kinds "students", "responses" and "school".

    Each method draws a country's students again from the same seeds, so memory use does not depend on the number of
    countries. `country_index` is an index into `sample.countries`.
    """

    def __init__(
        self, sample: Sample, students: Sequence[Entry], test: Sequence[Entry], school: Sequence[Entry]
    ) -> None:
        self.sample = sample
        self.columns = {"students": students, "responses": test, "school": school}
        self.items = {entry["name"]: Column.from_entry(entry) for entry in test if is_scored(entry)}

    def write(self, kind: str, path: Path, compress: bool = True) -> None:
        columns = [Column.from_entry(entry) for entry in self.columns[kind]]
        country_indices = range(len(self.sample.countries))
        row_count = sum(len(self.simulate_students(country_index, kind)) for country_index in country_indices)
        write_sav(
            path,
            [column.variable for column in columns],
            row_count,
            (self._build_slots(country_index, kind, columns) for country_index in country_indices),
            compress,
        )

    def simulate_students(self, country_index: int, kind: str = "students") -> pd.DataFrame:
        """Return the rows of a country in the file `kind`, with PISA's column names and the true ability `theta`."""
        sample, random = self.sample, np.random.default_rng([self.sample.seed, country_index])
        student_count = sample.student_count + (sample.orphan_count if country_index == 0 else 0)
        school = np.arange(student_count) // SCHOOL_SIZE
        school_effects = random.normal(size=(2, school[-1] + 1))[:, school]
        is_male = random.random(student_count) < 0.5
        students = pd.DataFrame(
            {
                "CNT": sample.countries[country_index],
                "CNTSTUID": (100 + country_index) * 10**5 + np.arange(student_count),
            }
        )
        students["CNTSCHID"] = (100 + country_index) * 10**5 + school
        students["theta"] = random.normal(0, 0.5) + 0.5 * school_effects[0] + 0.7 * random.normal(size=student_count)
        students["W_FSTUWT"] = (20 * np.exp(0.3 * school_effects[1])).round(3)
        students["MALE"] = is_male.astype(int)
        students["ST004D01T"] = (
            np.nan if sample.countries[country_index] in sample.countries_without_sex else 1 + is_male
        )
        students["ESCS"] = (0.4 * students.theta + 0.9 * random.normal(size=student_count)).round(4)
        students["BOOKID"] = 1 + random.integers(BOOKLET_COUNT, size=student_count)
        students["ADMINMODE"] = 1 if _is_paper_based(country_index) else 2
        students["OECD"] = 1 - country_index % 2
        if kind == "school":
            return students[: sample.student_count].drop_duplicates("CNTSCHID")
        return students if kind == "responses" else students[: sample.student_count]

    def iterate_responses(self, country_index: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Yield each item's name, the row indices of the students who took it, and their code indices in its Column."""
        theta = self.simulate_students(country_index, "responses").theta.to_numpy()
        random = np.random.default_rng([self.sample.seed, country_index, 1])
        for _, names, testlets in self._assign_testlets(country_index, len(theta)):
            for position, name in enumerate(names):
                rows = np.flatnonzero((testlets == 1 + position // TESTLET_SIZE).any(axis=1))
                quantiles = ndtr(0.65 * theta[rows] + 0.76 * random.normal(size=len(rows)))
                yield name, rows, self.items[name].draw_code_indices(quantiles)

    def _assign_testlets(self, country_index: int, student_count: int) -> Iterator[tuple[str, list[str], np.ndarray]]:
        """Yield each subject, its item names, and random testlet numbers from 1, of shape (students, stages).

        A student takes two subjects, and has the testlet number 0 in the third. In a paper-based country (the
        first and every twentieth), the booklet determines the testlets by rotation.
        """
        random = np.random.default_rng([self.sample.seed, country_index, 3])
        is_paper_based = _is_paper_based(country_index)
        mode_items = [name for name in self.items if (name[0] not in "CD") == is_paper_based] or list(self.items)
        booklet = self.simulate_students(country_index, "responses").BOOKID.to_numpy()
        skipped_subject = booklet % 3 if is_paper_based else random.integers(3, size=student_count)
        for subject_index, subject in enumerate("MRS"):
            names = [name for name in mode_items if _get_subject(name) == subject]
            testlet_count = -(-len(names) // TESTLET_SIZE)
            rotated_order = (booklet[:, None] + np.arange(testlet_count)) % testlet_count
            order = rotated_order if is_paper_based else random.random((student_count, testlet_count)).argsort(axis=1)
            yield subject, names, (1 + order[:, : len(STAGES)]) * (skipped_subject != subject_index)[:, None]

    def _build_path_columns(self, country_index: int, student_count: int) -> dict[str, np.ndarray]:
        paths = {}
        for subject, _, testlets in self._assign_testlets(country_index, student_count):
            for stage, testlet in zip(STAGES, np.where(_is_paper_based(country_index), 0, testlets.T), strict=False):
                paths[f"{subject}{stage}_TEST"], is_used = testlet, np.sign(testlet)
                paths |= dict.fromkeys(
                    (f"{subject}{stage}_LEV", f"{subject}{stage}_ItemSet", f"{subject}DESIGN"), is_used
                )
                paths[f"{subject}PATH"] = 2 * is_used
        return paths

    def compute_true_scores(self, country_index: int) -> pd.DataFrame:
        """Return `student_id`, `item_id` and `score` for each response whose label states full, partial or no credit."""
        student_ids, item_tables = self.simulate_students(country_index, "responses").CNTSTUID.to_numpy(), []
        for name, rows, code_indices in self.iterate_responses(country_index):
            labels = self.items[name].variable.value_labels.values()
            credits = sorted({credit for credit in map(_parse_credit, labels) if credit >= 0})
            scores = np.array(
                [credits.index(credit) if credit >= 0 else -1 for credit in map(_parse_credit, self.items[name].labels)]
            )[code_indices]
            item_tables.append(
                pd.DataFrame({"student_id": student_ids[rows].astype(str), "item_id": name, "score": scores})
            )
        return pd.concat(item_tables, ignore_index=True).query("score >= 0")

    def simulate_plausible_values(self, country_index: int, name: str) -> np.ndarray:
        return self._draw_plausible_values(country_index, name, self.simulate_students(country_index).theta.to_numpy())

    def _draw_plausible_values(self, country_index: int, name: str, theta: np.ndarray) -> np.ndarray:
        """Return the plausible value `name`. All draws of a scale share the student's scale-specific deviation from `theta`."""
        [(draw, scale)] = _PLAUSIBLE_VALUE_NAME.findall(name)
        seed = [self.sample.seed, country_index, *scale.encode()]
        specific, noise = (np.random.default_rng([*seed, stream]).normal(size=len(theta)) for stream in (0, int(draw)))
        return (480 + 90 * theta + 30 * specific + 28 * noise).round(3)

    def _build_slots(self, country_index: int, kind: str, columns: Sequence[Column]) -> np.ndarray:
        """Return the slots of a country in the file `kind`, of shape (rows, columns)."""
        students, random = (
            self.simulate_students(country_index, kind),
            np.random.default_rng([self.sample.seed, country_index, 2, len(kind)]),
        )
        student_count, theta = len(students), students.theta.to_numpy()
        students = (
            students.assign(**self._build_path_columns(country_index, student_count))
            if kind == "responses"
            else students
        )
        replicates = compute_fay_weights(students.W_FSTUWT.to_numpy(), students.CNTSCHID.to_numpy() % 10**5)
        responses = {name: rest for name, *rest in self.iterate_responses(country_index)} if kind == "responses" else {}
        slots = np.empty((len(columns), student_count), np.uint64)
        for target, column in zip(slots, columns, strict=True):
            name, is_text = column.variable.name, column.variable.is_text
            target[:] = BLANK if is_text else SYSTEM_MISSING
            if name in students:
                target[:] = encode_slots(students[name].to_numpy(), is_text)
            elif name in responses:
                target[responses[name][0]] = column.slots[responses[name][1]]
            elif _PLAUSIBLE_VALUE_NAME.fullmatch(name):
                target[:] = encode_slots(self._draw_plausible_values(country_index, name, theta), is_text)
            elif (replicate := re.fullmatch(r"W_FSTURWT(\d+)", name)) and int(replicate[1]) <= STRATUM_COUNT:
                target[:] = encode_slots(replicates[:, int(replicate[1]) - 1], is_text)
            elif name in self.items or name in ("CNTRYID", "NatCen", "STRATUM", "SUBNATIO", "REGION"):
                continue
            elif len(column.slots):
                target[:] = column.slots[column.draw_code_indices(random.random(student_count))]
            elif not is_text:  # A continuous index, or in the test file a response time, which few students have.
                rows = (
                    np.arange(student_count)
                    if kind != "responses"
                    else random.integers(student_count, size=student_count // 15)
                )
                target[rows] = encode_slots(random.normal(size=len(rows)).round(4), False)
        return slots.T


def is_scored(entry: Entry) -> bool:
    return any("credit" in label.lower() for _, label, _ in entry["values"])


def _is_paper_based(country_index: int) -> bool:
    return country_index % 20 == 0


def _parse_credit(label: str) -> int:
    """Return 0, 1 or 2 for a label of no, partial or full credit, and -1 for any other label."""
    return next(
        (credit for credit, word in enumerate(("no", "partial", "full")) if f"{word} credit" in label.lower()), -1
    )


def _get_subject(item: str) -> str:
    return "S" if re.match(r"[A-Z]{3,5}S\d", item) else item.lstrip("CDP")[0]
