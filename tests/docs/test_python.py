"""The examples in docs/python.md, and the Python API's handling of DataFrames and errors."""

import re
import sys

import pandas as pd
import pytest

import warehouse
from tests.cli_runner import ROOT, query


class FakeNotebookStream:
    """A fake of ipykernel's output stream."""

    __module__, text = "ipykernel.iostream", ""

    def write(self, text):
        self.text += text

    def isatty(self):
        return False

    def flush(self):
        pass


def test_the_examples_recover_the_simulated_effect_and_show_progress_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stderr", FakeNotebookStream())
    namespace = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)), namespace)
    assert list(namespace["by_format"].ep > 0) == [False, True]
    assert namespace["by_format"].is_significant.all()
    assert list(namespace["by_half"].is_significant) == [False, False]
    assert "\rBuilding 1 of" in sys.stderr.text

    warehouse.export(tmp_path / "out", views=["items"], format="csv", db="mine.duckdb")
    assert len(pd.read_csv("out/items.csv")) == 20
    with pytest.raises(warehouse.Refusal, match="Invalid select='everything': expected one of data"):
        warehouse.build(select="everything", db="mine.duckdb")
    with pytest.raises(warehouse.Failure, match="Not a directory"):
        warehouse.export("mine.duckdb/out", db="mine.duckdb")


def test_a_data_frame_replaces_only_a_previous_one_with_the_same_columns_and_students(tmp_path):
    db = tmp_path / "ilsa.duckdb"
    frame = pd.DataFrame(
        {"grade": pd.Categorical([7, 8]), "note": [1, "none"]}, pd.Index(["1", "2"], name="student_id")
    )
    for students in (frame, frame.assign(grade=9), frame.rename({"1": "3", "2": "4"})):
        warehouse.load(survey="s", students=students, db=db)
    [layout_key] = query(db, "select distinct layout_key from raw.files").layout_key
    assert sorted(query(db, f"from raw.wide_{layout_key}").v0) == [7, 8, 9, 9]
    with pytest.raises(warehouse.Refusal, match="this int is neither"):
        warehouse.load(survey="s", students=5, db=db)
