"""Behaviour that Windows and macOS require, as far as it can be tested on Linux."""

import ntpath
import zipfile
from pathlib import PureWindowsPath

import pytest

from loaders.official.discovery import FileDiscovery


def unpack_zip(directory, members):
    with zipfile.ZipFile(directory / "download.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    (scratch_directory := directory / "scratch").mkdir()
    discovery = FileDiscovery(scratch_directory, [], set())
    discovery.add([directory / "download.zip"])
    return discovery.files


@pytest.mark.parametrize(
    "name", ["C:x.sav", "a/C:x.sav", "..\\..\\x.sav", "/x.sav", "x.sav:y.sav", "NUL.sav", "x?.sav"]
)
def test_a_zip_member_becomes_a_regular_file_inside_the_scratch_directory_on_windows(tmp_path, name):
    [path] = unpack_zip(tmp_path, {name: "content"})
    assert path.parent.parent == tmp_path / "scratch"
    assert PureWindowsPath("D:/scratch", path.name).parent == PureWindowsPath("D:/scratch")
    assert not ntpath.isreserved(path.name)
    assert path.read_text() == "content"


def test_zip_members_whose_names_differ_in_letter_case_do_not_overwrite_each_other(tmp_path):
    paths = unpack_zip(tmp_path, {"data.sav": "first", "DATA.sav": "second"})
    assert len({str(path).lower() for path in paths}) == 2
    assert {path.name: path.read_text() for path in paths} == {"data.sav": "first", "DATA.sav": "second"}
