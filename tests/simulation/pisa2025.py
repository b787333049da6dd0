"""Approximates the data dictionary of PISA 2025: that of 2022, with the changes that users of the files have reported."""

import re
from collections.abc import Mapping, Sequence

from tests.simulation.dictionary import Entry, is_scored

STUDENT_COLUMN_COUNT, TEST_COLUMN_COUNT = 885, 2320  # The second is inferred from the size of the test file.
SCALES = ("SCIE", "MATH", "READ", "SEPS", "SEDE", "SEID", "SENV", "CMPS", "CPPK", "CMOD", "CPRO")
_IDS = ("CNTSTUID", "CNTSCHID")


def derive_2025_dictionary(
    dictionary_2022: Mapping[str, Sequence[Entry]], science_items: Sequence[str]
) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Return the entries of the student, test and school files, given the 2022 entries by file name and the 2025 science items."""
    students, test, school = (
        [
            {**entry, "type": "CHAR"} if entry["name"] in _IDS else entry
            for entry in dictionary_2022[f"CY08MSP_{file_code}"]
        ]
        for file_code in ("STU_QQQ", "STU_COG", "SCH_QQQ")
    )
    new_entries: list[Entry] = [_create_numeric_entry("MALE", "Male", [["0", "Female / Other", 1], ["1", "Male", 1]])]
    new_entries += [
        _create_numeric_entry(f"PV{draw}{scale}", f"Plausible Value {draw}", [["9997", "Not Applicable", 0]])
        for scale in SCALES
        for draw in range(1, 11)
    ]
    design_entries = [entry for entry in students if re.match(r"W_FSTU|ESCS$", entry["name"])]
    other_entries = [entry for entry in students if entry not in design_entries and not entry["name"].startswith("PV")]
    students = [
        *other_entries[: STUDENT_COLUMN_COUNT - len(design_entries) - len(new_entries)],
        *design_entries,
        *new_entries,
    ]

    items = {entry["name"]: _convert_to_text_codes(entry) for entry in test if is_scored(entry)}
    trend_items = [entry for name, entry in items.items() if name.startswith("CS")]
    items = {name: entry for name, entry in items.items() if not name.startswith("CS")}
    items |= {name: {**trend_items[index % len(trend_items)], "name": name} for index, name in enumerate(science_items)}
    paths = [
        {**entry, "name": "S" + entry["name"][1:]}
        for entry in test
        if re.fullmatch(r"M(PATH|(CORE|S\d)_\w+)", entry["name"])
    ]
    leading_entries = [
        entry for entry in test if "(" not in entry["label"] or entry["name"] in ("CYC", "STRATUM", "RDESIGN")
    ]
    raw_responses = [entry for entry in test if "(Raw" in entry["label"]]
    return students, [*leading_entries, *paths, *items.values(), *raw_responses][:TEST_COLUMN_COUNT], school


def _convert_to_text_codes(item: Entry) -> Entry:
    """Return `item` with the text codes of 2025, which count an omitted response as no credit."""

    def count_responses(*words: str) -> int:
        return sum(count or 0 for _, label, count in item["values"] if any(word in label.lower() for word in words))

    counts = {"No credit": count_responses("no credit", "no response", "invalid")}
    if any("partial" in label.lower() for _, label, _ in item["values"]):
        counts["Partial credit"] = count_responses("partial")
    counts["Full credit"] = count_responses("full")
    values = [[str(code), f"{code} - {label}", count] for code, (label, count) in enumerate(counts.items())]
    values += [
        ["7", "7 - Not Applicable", count_responses("not applicable")],
        ["r", "r - Not Reached", count_responses("not reached")],
    ]
    return {**item, "type": "CHAR", "values": [*values, ["t", "Technical Issue", count_responses("not reached") // 20]]}


def _create_numeric_entry(name: str, label: str, values: list[list[object]]) -> Entry:
    return {"name": name, "label": label, "type": "NUM", "values": values}
