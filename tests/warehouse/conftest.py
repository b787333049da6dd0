import shutil

import pandas as pd
import pytest

from tests.warehouse.sensitive import sensitive_copy, sensitive_warehouse  # noqa: F401
from warehouse.load_pipeline import load
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.tables import write_tables

SMALL_DESIGN = Design(create_countries(4), 300, ("math", "reading"), item_count=21, school_size=10)
UNSAFE_TEXT = """=1+1'; "a" {{ 7 * 7 }} </script>"""


@pytest.fixture(scope="session")
def small_warehouse(shared_warehouse):
    """A built warehouse with one small survey, whose names and labels need escaping in SQL, Jinja, HTML and CSV."""

    def load_survey(db):
        request = write_tables(SMALL_DESIGN, db.parent / "tables", "first", parameters=False)
        items = pd.read_csv(request.items[0]).rename(columns={"context": UNSAFE_TEXT})
        items.assign(label=UNSAFE_TEXT, format=items.format.replace("short answer", UNSAFE_TEXT)).to_csv(
            request.items[0], index=False
        )
        students = pd.read_parquet(request.students[0])
        students.assign(**{UNSAFE_TEXT: [UNSAFE_TEXT, "-1"] * (len(students) // 2)}).to_parquet(request.students[0])
        load(db, request)

    return shared_warehouse("small", load_survey)


@pytest.fixture
def small_copy(small_warehouse, tmp_path):
    """A writable copy of `small_warehouse`, with its work directory."""
    shutil.copytree(small_warehouse.parent, tmp_path / "copy")
    return tmp_path / "copy" / small_warehouse.name
