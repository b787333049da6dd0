"""A small plain survey for the tests of the loaders."""

from warehouse.load_pipeline import Load, load

RESPONSES = """student_id,country,school_id,weight,sex,escs,A,B,C
001,DEU,01,1.5,female,0.25,1,0,2
002,DEU,01,2.5,male,,0,9,1
003,NA,02,1,female,-1.5,1,,0
"""
ITEMS = """item_id,domain,max_score,difficulty,step_1,step_2,format
A,math,1,0.5,,,multiple choice
B,math,1,-0.25,,,öffen
C,math,2,0,-0.5,0.5,multiple choice
"""


def load_sample_tables(directory, responses=RESPONSES, items=ITEMS, students=None, db="ilsa.duckdb", **options):
    """Load tables (text, bytes or paths) as the survey `s` into `directory / db`, and return that path."""

    def write_table(name, content):
        if not isinstance(content, str | bytes):
            return content
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return directory / name

    options.setdefault("codes", {"omitted": ["9"]} if responses is not None else {})
    tables = {"responses.csv": responses, "items.csv": items, "students.csv": students}
    paths = ([] if table is None else [write_table(name, table)] for name, table in tables.items())
    load(directory / db, Load([], "s", *paths, **options))
    return directory / db
