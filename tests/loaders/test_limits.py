"""An input that exceeds a limit must be refused within caps on memory and CPU time."""

import gzip
import resource
import zipfile

import pytest

from tests.cli_runner import run_cli


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def write_tables(directory, responses, items, name="responses.csv"):
    (directory / name).write_bytes(responses if isinstance(responses, bytes) else responses.encode())
    (directory / "items.csv").write_text(items)
    return ["--survey", "s", "--responses", name, "--items", "items.csv"]


def create_item_ids(count):
    return [f"i{number}" for number in range(count)]


def write_settings(directory, text):
    (directory / "settings.yml").write_text(text)
    return ["settings.yml"]


def write_zip_bomb(directory):
    with zipfile.ZipFile(directory / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bsgdeum8.sav", bytes(50_000_000))
    return ["download.zip"]


def write_oversized_control_file(directory):
    columns = "\n".join(f"v{i} {i + 1}" for i in range(10_000))
    (directory / "control.sps").write_text(
        f"DATA LIST /\n{columns}.\nvalue labels all\n" + "".join(f"{i} 'x'\n" for i in range(10_000))
    )
    return ["control.sps"]


CASES = {
    "columns; the limit is 20,000": lambda directory: write_tables(
        directory, ",".join(["student_id", *create_item_ids(30_000)]) + "\n", "item_id\ni0\n"
    ),
    "501 items for one student": lambda directory: write_tables(
        directory,
        ",".join(["student_id", *create_item_ids(501)]) + "\n1" + ",1" * 501,
        "\n".join(["item_id", *create_item_ids(501)]),
    ),
    "501 categories in format": lambda directory: write_tables(
        directory, "student_id\n1", "item_id,format\n" + "".join(f"{name},{name}\n" for name in create_item_ids(501))
    ),
    "51 columns of categories": lambda directory: write_tables(
        directory, "student_id\n1", ",".join(["item_id", *create_item_ids(51)]) + "\na" + ",b" * 51
    ),
    "different values in item a": lambda directory: write_tables(
        directory, "student_id,a\n" + "".join(f"{i},{i}\n" for i in range(2000)), "item_id\na\n"
    ),
    "responses.csv.gz: it has": lambda directory: write_tables(
        directory, gzip.compress(b"0" * 10**7) * 500, "item_id\na\n", "responses.csv.gz"
    ),
    "download.zip: it has 50,000,000 or more bytes unpacked": write_zip_bomb,
    "or more labels": write_oversized_control_file,
    "bytes; the limit is 1,000,000": lambda directory: write_settings(directory, "#" * 2_000_000),
    "or more values": lambda directory: write_settings(
        directory, "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))
    ),
    "not valid YAML": lambda directory: write_settings(directory, "[" * 100_000),
}


@pytest.mark.parametrize("message", CASES)
def test_input_over_a_limit_is_refused_within_resource_caps(tmp_path, message):
    result = run_cli(
        tmp_path / "ilsa.duckdb",
        "load",
        *CASES[message](tmp_path),
        status=2,
        cwd=tmp_path,
        preexec_fn=set_resource_limits,
    )
    assert message in result.stderr
