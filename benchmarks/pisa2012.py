"""Writes PISA 2012's student, scored item and school files for any number of simulated countries.

The layout, booklets, item parameters, weights and questionnaire answers are copied from Turkey's files. The size, mean,
standard deviation, DIF, deleted items and not-reached rate are drawn per country, and scores and responses per student.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.timing import DATA_DIRECTORY, WORK_DIRECTORY, create_empty_directory
from loaders.formats.control_file import read_control_file

TURKEY_DIRECTORY, ITEMS_PATH = DATA_DIRECTORY / "official" / "pisa2012", DATA_DIRECTORY / "pisa2012" / "items.csv"
STUDENT_COUNT, COUNTRY_COUNT = 485_490, 65
CONTROL_FILE_NAMES = {"STU12": "student", "COG12_S": "scored_cognitive_item", "SCQ12": "school"}
DOMAINS = ("MATH", "READ", "SCIE")
NOT_ADMINISTERED, NOT_REACHED = b"78"


@dataclass
class FixedWidthRecords:
    """The records of a fixed-width file as a byte matrix, and the column slice of each field."""

    cells: np.ndarray
    fields: dict[str, slice]

    @classmethod
    def read_turkey(cls, name):
        control = read_control_file(TURKEY_DIRECTORY / f"PISA2012_SPSS_{CONTROL_FILE_NAMES[name]}.txt")
        lines = np.array((TURKEY_DIRECTORY / f"INT_{name}_DEC03.txt").read_bytes().splitlines(keepends=True))
        fields = {field.variable.name: slice(field.start, field.end) for field in control.fields}
        return cls(lines.view(np.uint8).reshape(len(lines), -1), fields)

    def read_numbers(self, name):
        cells = np.ascontiguousarray(self.cells[:, self.fields[name]])
        return cells.view(f"S{cells.shape[1]}")[:, 0].astype(float)

    def set_field(self, name, values, padding=" "):
        width = self.fields[name].stop - self.fields[name].start
        texts = pc.ascii_lpad(pa.array(values).cast(pa.string()), width, padding)
        self.cells[:, self.fields[name]] = np.frombuffer(texts.buffers()[2], np.uint8, width * len(texts)).reshape(
            -1, width
        )

    def copy_rows(self, rows, country, school_offsets):
        """Return a copy of `rows` with the code `country`, shifted school IDs and new student IDs."""
        lines = FixedWidthRecords(self.cells[rows], self.fields)
        lines.set_field("CNT", [country] * len(rows))
        lines.set_field("SCHOOLID", lines.read_numbers("SCHOOLID").astype(int) + school_offsets, "0")
        if "STIDSTD" in self.fields:
            lines.set_field("STIDSTD", np.arange(1, len(rows) + 1), "0")
        return lines


def write_pisa2012_files(student_count=STUDENT_COUNT, country_count=COUNTRY_COUNT):
    """Return the directory of the files, with `student_count` students in total. An earlier result of that size is reused."""
    directory = WORK_DIRECTORY / f"pisa2012-{student_count}"
    if (directory / "done").exists():
        return directory
    create_empty_directory(directory.name)
    random, turkey = np.random.default_rng(1), [FixedWidthRecords.read_turkey(name) for name in CONTROL_FILE_NAMES]
    items = _read_items(turkey[1], random)
    # Most countries get about 5,000 students, and a few get many more.
    shares = 1 + random.lognormal(-1.5, 1.3, country_count).clip(max=6)
    sizes = np.diff(np.round(np.append(0, shares.cumsum()) / shares.sum() * student_count)).astype(int)
    for control in CONTROL_FILE_NAMES.values():
        (directory / f"PISA2012_SPSS_{control}.txt").write_bytes(
            (TURKEY_DIRECTORY / f"PISA2012_SPSS_{control}.txt").read_bytes()
        )
    for index, size in enumerate(sizes):
        country = _simulate_country(f"{chr(ord('Q') + index // 100)}{index % 100:02}", size, *turkey, items, random)
        for name, lines in zip(CONTROL_FILE_NAMES, country, strict=True):
            with (directory / f"INT_{name}_DEC03.txt").open("ab") as file:
                file.write(lines.cells)
    (directory / "done").touch()
    return directory


def _read_items(responses, random):
    """Return the items of the response file. An item without published parameters gets a random difficulty."""
    names = [name for name in responses.fields if name[:2] in ("PM", "PR", "PS")]
    items = pd.read_csv(ITEMS_PATH, index_col="item_id").reindex(names)
    items["difficulty"] = items.difficulty.fillna(pd.Series(random.normal(size=len(names)), names))
    items["column"] = [responses.fields[name].start for name in names]
    items["domain"] = ["MRS".index(name[1]) for name in names]
    items.loc[items.max_score != 2, ["step_1", "step_2"]] = 0, np.inf
    return items.fillna({"step_1": 0, "step_2": 0})


def _simulate_country(code, size, students, responses, schools, items, random):
    """Return the student, response and school records of a country with `size` students."""
    repeat, rows = np.divmod(np.arange(size), len(students.cells))
    students, tests = (lines.copy_rows(rows, code, 1000 * repeat) for lines in (students, responses))
    repeats, school_rows = np.divmod(np.arange((repeat[-1] + 1) * len(schools.cells)), len(schools.cells))

    # Half of the ability variance comes from the copied student, which preserves the effects of school and background.
    mean, sd = random.normal(475, 50), random.normal(92, 8)
    random_component = random.multivariate_normal(np.zeros(3), 0.85 + 0.15 * np.eye(3), size)
    ability = 0.7 * (students.read_numbers("PV1MATH")[:, None] - 448) / 91 + 0.7 * random_component
    scores = mean + random.normal(0, 12, 3) + 0.95 * sd * ability
    for name in (name for name in students.fields if name.startswith("PV")):
        domain = DOMAINS.index(name[3:]) if name[3:] in DOMAINS else 0
        students.set_field(name, (scores[:, domain] + random.normal(0, 0.3 * sd, size)).round(4))
    escs = students.read_numbers("ESCS")
    students.set_field(
        "ESCS", np.where(escs < 99, escs + random.normal(random.normal(1.2, 0.5), 0.3, size), escs).round(2)
    )
    _simulate_responses(tests, items, (scores - 500) / 78, random)
    return students, tests, schools.copy_rows(school_rows, code, 1000 * repeats)


def _simulate_responses(tests, items, theta, random):
    """Overwrite the responses in `tests`. Omissions are scored 0, so forms only differ in deleted and not-reached items."""
    difficulty = items.difficulty + random.normal(0, 0.25, len(items))
    is_deleted, booklets = random.random(len(items)) < 0.004, tests.read_numbers("BOOKID")
    not_reached_rate = np.clip(0.12 - 0.12 * theta.mean() + random.normal(0, 0.04), 0.02, 0.5)
    for booklet in np.unique(booklets):
        rows = np.flatnonzero(booklets == booklet)
        original_codes = tests.cells[np.ix_(rows, items.column)]
        tests.cells[np.ix_(rows, items.column)] = NOT_ADMINISTERED
        # The item order is inferred from how often Turkey's students did not reach each item.
        item_indices = np.flatnonzero(((original_codes != NOT_ADMINISTERED).mean(axis=0) > 0.5) & ~is_deleted)
        item_indices = item_indices[
            np.argsort((original_codes == NOT_REACHED).mean(axis=0)[item_indices], kind="stable")
        ]
        booklet_items = items.iloc[item_indices]
        logits = theta[np.ix_(rows, booklet_items.domain)] - difficulty.iloc[item_indices].to_numpy()
        score_1_odds = np.exp(logits - booklet_items.step_1.to_numpy())
        score_2_odds = score_1_odds * np.exp(logits - booklet_items.step_2.to_numpy())
        draws = random.random(score_1_odds.shape) * (1 + score_1_odds + score_2_odds)
        score_codes = ord("0") + (draws > 1).astype(np.uint8) + (draws > 1 + score_1_odds)
        not_reached_count = np.where(random.random(len(rows)) < not_reached_rate, random.geometric(0.13, len(rows)), 0)
        is_not_reached = np.arange(len(item_indices))[::-1] < not_reached_count[:, None]
        tests.cells[np.ix_(rows, booklet_items.column)] = np.where(is_not_reached, NOT_REACHED, score_codes)
