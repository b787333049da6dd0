"""Times the loading of the IEA's R files, and simulates PISA 2025's zip archives."""

import time
import warnings

import rdata

from benchmarks.timing import (
    DATA_DIRECTORY,
    WORK_DIRECTORY,
    create_empty_directory,
    measure_fastest,
    print_result,
    run_ilsa,
)
from loaders.formats.labelled import open_labelled
from tests.simulation.dictionary import Sample
from tests.simulation.pisa_downloads import write_pisa2025

COUNTRIES = [f"Q{number:02}" for number in range(90)]


def time_reader(read, paths):
    """Return the CPU seconds that `read` takes for all `paths`."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # rdata warns of each column of the class haven_labelled
        for path in paths:
            read(path)
    return time.process_time() - start


def main():
    files = [
        *(DATA_DIRECTORY / "recent/timss2023-g4").glob("*.rdata"),
        DATA_DIRECTORY / "official/timss2023-r/bsanzlm8.rdata",
    ]
    load = measure_fastest(lambda: run_ilsa(create_empty_directory("recent") / "ilsa.duckdb", "load", *files))
    print_result("`ilsa load`, six `.rdata` files", load.seconds)
    reader_seconds = min(time_reader(open_labelled, files) for _ in range(3))
    # pyreadr is not a peer: it discards haven's value labels and missing codes, without which items cannot be scored.
    for name, read in (("`rdata.read_rda`", rdata.read_rda), ("`rdata.parser.parse_file`", rdata.parser.parse_file)):
        peer_seconds = min(time_reader(read, files) for _ in range(3))
        print_result("Reading those files with their labels, in CPU time", reader_seconds, name, peer_seconds)


def write_pisa2025_zips():
    """Return the directory of the simulated PISA 2025 archives, which the first call writes."""
    zips = WORK_DIRECTORY / "pisa2025"
    if not (zips / "CY09_MS_TCH_PUF.zip").exists():
        write_pisa2025(
            DATA_DIRECTORY, Sample(COUNTRIES, 8397, COUNTRIES[:14], orphan_count=16), create_empty_directory(zips.name)
        )
    return zips
