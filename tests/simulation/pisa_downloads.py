"""Writes simulated downloads of PISA 2022 and 2025, based on the data dictionary of PISA 2022."""

import gzip
import json
import subprocess

from tests.simulation.dictionary import DictionarySurvey
from tests.simulation.pisa2025 import derive_2025_dictionary

# The files of PISA 2025 that the loader must not open.
IGNORED_FILE_CODES = ("COG_PROCESS", "LDW", "STU_TT", "TCH")


def read_pisa2022_dictionary(data_directory):
    return json.loads(gzip.decompress((data_directory / "recent/dictionaries/pisa2022.json.gz").read_bytes()))


def read_pisa2025_science_items(data_directory):
    return (data_directory / "recent/dictionaries/pisa2025_science_items.txt").read_text().split()


def write_pisa2022(data_directory, sample, output_directory):
    """Write the student, test and school files of `sample`, and return their DictionarySurvey."""
    names = {"students": "CY08MSP_STU_QQQ", "responses": "CY08MSP_STU_COG", "school": "CY08MSP_SCH_QQQ"}
    survey = DictionarySurvey(sample, *map(read_pisa2022_dictionary(data_directory).get, names.values()))
    for kind, name in names.items():
        survey.write(kind, output_directory / f"{name}.SAV")
    return survey


def write_pisa2025(data_directory, sample, output_directory):
    """Write the seven ZIP files of `sample`, and return their DictionarySurvey.

    Those of IGNORED_FILE_CODES are not valid archives, so a load that opens one of them fails.
    """
    survey = DictionarySurvey(
        sample,
        *derive_2025_dictionary(read_pisa2022_dictionary(data_directory), read_pisa2025_science_items(data_directory)),
    )
    for kind, file_code, suffix in (
        ("students", "STU", "PUF"),
        ("responses", "COG", "20260806"),
        ("school", "SCH", "PUF"),
    ):
        survey.write(kind, path := output_directory / f"CY09_MS_{file_code}_{suffix}.sav", compress=kind != "responses")
        compress_to_zip(
            path, output_directory / f"CY09_MS_{file_code}_PUF.zip", "Deflate64" if kind == "students" else "Deflate"
        )
        path.unlink()
    for file_code in IGNORED_FILE_CODES:
        (output_directory / f"CY09_MS_{file_code}_PUF.zip").write_text("not to be opened")
    return survey


def compress_to_zip(path, archive, method):
    """Compress `path` into the ZIP file `archive` with 7-Zip, whose `method` may be Deflate64, unlike zipfile's."""
    subprocess.run(["7z", "a", "-tzip", f"-mm={method}", "-mx=1", archive, path], check=True, capture_output=True)
