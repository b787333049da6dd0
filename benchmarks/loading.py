"""Times `ilsa load` on official files against libraries that only read the same columns."""

import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyreadstat
import readstat_arrow

from benchmarks.pisa2012 import write_pisa2012_files
from benchmarks.timing import (
    DATA_DIRECTORY,
    WORK_DIRECTORY,
    create_empty_directory,
    measure_fastest,
    print_result,
    run_command,
    run_ilsa,
)
from loaders.source import Variable, format_code
from loaders.value_labels import get_code_statuses

READ_FWF = """
import sys, pandas, pathlib
from loaders.formats.control_file import read_control_file
spans = [(field.start, field.end) for field in read_control_file(pathlib.Path(sys.argv[2])).fields]
for _ in pandas.read_fwf(sys.argv[1], colspecs=spans, header=None, encoding="latin1", chunksize=50_000):
    pass
"""
# Each reads the named columns with their missing codes, which distinguish omitted items from those not administered.
SAV_READERS = {
    "loaders.formats.spss": "from loaders.formats.spss import open_sav; read = lambda: [None for _ in open_sav(path).batches(names)]",
    "pyreadstat": "import pyreadstat; read = lambda: pyreadstat.read_sav(path, usecols=names, user_missing=True, output_format='dict')",
    "readstat-arrow": "import readstat_arrow; read = lambda: readstat_arrow.read_sav(path, columns=names, preserve_user_missing=True)",
}
READ_SAV = """
import pathlib, sys, time
path, names = pathlib.Path(sys.argv[1]), sys.argv[2:]
{}
start = time.perf_counter()
read()
print(time.perf_counter() - start)
"""


def write_cognitive_sav(student_count):
    """Return the path of an enlarged PISA 2015 cognitive file, with declared missing codes and omitted answers."""
    path = WORK_DIRECTORY / f"pisa2015-{student_count}" / "CY6_MS_CMB_STU_COG.sav"
    if path.exists():
        return path
    create_empty_directory(path.parent.name)
    table, metadata = readstat_arrow.read_sav(DATA_DIRECTORY / "official" / "pisa2015" / path.name)
    _, labels = pyreadstat.read_sav(DATA_DIRECTORY / "official" / "pisa2015" / path.name, metadataonly=True)
    columns, random = dict(zip(table.column_names, table.columns, strict=True)), np.random.default_rng(1)
    for name, names in labels.variable_value_labels.items():
        codes = get_code_statuses(
            Variable(name, False, None, {format_code(code): label for code, label in names.items()})
        )
        if codes and pa.types.is_floating(columns[name].type):
            missing = sorted(map(float, codes))
            metadata.missing_values[name] = {"lo": missing[0], "hi": missing[-1]}
            values = columns[name].to_numpy()
            values = np.where((values == 0) & (random.random(len(values)) < 0.1), missing[-1], values)
            columns[name] = pa.array(values, from_pandas=True)
    with readstat_arrow.SavWriter(path, table.schema, student_count, metadata, compression="rows") as writer:
        for start in range(0, student_count, len(table)):
            columns["CNT"] = pa.array([f"Q{start // len(table) % 70:02}"] * len(table))
            columns["CNTSTUID"] = pa.array(start + np.arange(len(table), dtype=float))
            writer.write_table(pa.table(columns).cast(table.schema).slice(0, student_count - start))
    return path


def time_load(path):
    return run_ilsa(create_empty_directory("loading") / "ilsa.duckdb", "load", path)


def benchmark_fixed_width():
    students = write_pisa2012_files() / "INT_STU12_DEC03.txt"
    load_run = time_load(students)
    peer_run = run_command(sys.executable, "-c", READ_FWF, students, students.with_name("PISA2012_SPSS_student.txt"))
    print_result(
        "`ilsa load`, fixed width, 485,490 × 634",
        load_run.seconds,
        "`pandas.read_fwf`",
        peer_run.seconds,
        f"{load_run.gigabytes:.1f} GB",
    )


def benchmark_spss():
    path = write_cognitive_sav(100_000)
    load_run = measure_fastest(lambda: time_load(path))
    with duckdb.connect(WORK_DIRECTORY / "loading/ilsa.duckdb", read_only=True) as connection:
        names = [
            name for (name,) in connection.sql("select variable from raw.columns where used_as <> 'skipped'").fetchall()
        ]
    description = f"{len(names)} of the 2,048 columns of a `.sav` file of 100,000 students"
    runs = {
        name: measure_fastest(lambda code=code: run_command(sys.executable, "-c", READ_SAV.format(code), path, *names))
        for name, code in SAV_READERS.items()
    }
    decoder_seconds = float(runs.pop("loaders.formats.spss").output)
    for name, peer_run in runs.items():
        print_result(
            f"`ilsa load`, {description}",
            load_run.seconds,
            f"A script with {name}",
            peer_run.seconds,
            f"{load_run.gigabytes:.1f} GB",
        )
        print_result("The reading alone", decoder_seconds, name, float(peer_run.output))


def main():
    benchmark_fixed_width()
    benchmark_spss()
