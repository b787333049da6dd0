"""Finds official files in directories and zip archives."""

import logging
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from pathvalidate import sanitize_filename

from loaders import limits
from loaders.errors import Refusal
from loaders.official.names import FileNameInfo, parse_file_name
from loaders.official.zips import unpack_member

log = logging.getLogger("ilsa.progress")

# If a file exists in several formats, the first of these is used.
DATA_SUFFIXES = (".sav", ".zsav", ".rdata", ".rda", ".txt", ".dat", ".sas7bdat")
# Users save their own work in these formats too, so such a file is read only if it has an official name.
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
CONVERTED_SUFFIXES = (".rds", ".dta", *TABLE_SUFFIXES)
_SUFFIXES = (*DATA_SUFFIXES, ".sps", ".xlsx", ".sas", ".sas7bcat", ".zip")


@dataclass
class FileDiscovery:
    """Collects the candidate files of a load, and the names of the skipped ones by reason."""

    scratch_directory: Path  # where zips are unpacked
    countries: Collection[str]  # empty for all countries
    visited_paths: set[Path]  # resolved; initially the paths that other options name
    files: list[Path] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)

    def skip(self, name: str, reason: str) -> None:
        """Record that the file `name` is skipped. `reason` is stored in raw.columns."""
        self.skipped.setdefault(reason, []).append(name)

    def add(self, paths: Iterable[Path]) -> None:
        """Add the files at `paths`, which may be directories or zip archives, to `files` or `skipped`."""
        selected_entries = []
        for path in paths:
            if not path.exists():
                raise Refusal(f"{path}: there is no such file or directory.")
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                is_new = file.resolve() not in self.visited_paths
                self.visited_paths.add(file.resolve())
                if file.is_file() and is_new and self._accept_name(file.name):
                    selected_entries.append(file)
        self._add_files(selected_entries, 1, limits.MAX_UNPACKED_BYTES)

    def _accept_name(self, name: str) -> bool:
        """Return True if the file `name` is a candidate, and otherwise record why it is skipped."""
        name_info, suffix = parse_file_name(name), get_suffix(name)
        if name.startswith((".", "~$")):  # metadata files of macOS, and lock files of Excel
            return False
        if suffix not in _SUFFIXES and not (suffix in CONVERTED_SUFFIXES and name_info != FileNameInfo()):
            self.skip(
                name, "not in a format of the official files; a plain table needs --responses, --items or --students"
            )
        elif name_info.skip_reason:
            self.skip(name, name_info.skip_reason)
        elif self.countries and name_info.country not in (None, "ALL", "INT", *self.countries):
            self.skip(name, "not in --countries")
        else:
            return True
        return False

    def _add_files(self, files: list[Path], depth: int, remaining_bytes: int) -> int:
        """Add `files`, unpack the archives among them after checking the limits, and return the unpacked bytes."""
        zips = {file: self._select_members(file, depth) for file in files if file.suffix.lower() == ".zip"}
        sizes = [(member.filename, member.file_size) for members in zips.values() for member in members]
        total_bytes = sum(size for _, size in sizes)
        sizes += [(file.name, file.stat().st_size) for file in files if file not in zips]
        limits.require_disk_space(
            self.scratch_directory, total_bytes + (0 if self.countries else sum(map(_estimate_stored_bytes, sizes)))
        )
        used_bytes = 0
        for file in files:
            if file not in zips:
                self.files.append(file)
                continue
            archive_bytes, archive_limit = (
                sum(member.file_size for member in zips[file]),
                remaining_bytes - (used_bytes if depth > 1 else 0),
            )
            limits.require_unpackable(archive_bytes, file, archive_limit)
            used_bytes += archive_bytes + self._add_files(
                self._unpack(file, zips[file]), depth + 1, archive_limit - archive_bytes
            )
        return used_bytes

    def _select_members(self, file: Path, depth: int) -> list[zipfile.ZipInfo]:
        limits.require_at_most(depth, limits.MAX_ZIP_DEPTH, "levels of zips around it", file.name)
        with _open_archive(file) as archive:
            selected_entries = [
                m for m in archive.infolist() if not m.is_dir() and self._accept_name(_get_member_path(m).name)
            ]
        limits.require_unpackable(sum(member.file_size for member in selected_entries), file)
        return selected_entries

    def _unpack(self, file: Path, members: list[zipfile.ZipInfo]) -> list[Path]:
        """Unpack `members` into new directories under `scratch_directory`, one for each directory of the zip.

        A file name is made valid on every system, since on Windows `C:x.sav` is a path on another drive. Names that
        differ only in letter case go into separate directories, since Windows and macOS would overwrite the first.
        """
        directories: dict[tuple[PurePosixPath, int], Path] = {}
        name_counts: Counter[tuple[PurePosixPath, str]] = Counter()
        paths = []
        with _open_archive(file) as archive:
            for member in members:
                parent, name = _get_member_path(member).parent, sanitize_filename(_get_member_path(member).name, "_")
                name_key = parent, unicodedata.normalize("NFC", name).casefold()
                name_counts[name_key] += 1
                if (directory_key := (parent, name_counts[name_key])) not in directories:
                    directories[directory_key] = Path(mkdtemp(dir=self.scratch_directory))
                paths.append(directories[directory_key] / name)
                log.info("Unpacking %s", name)
                unpack_member(archive, member, paths[-1])
        return sorted(paths)


def get_suffix(file_name: str) -> str:
    """Return the suffix in lower case. That of a gzipped file includes the one before `.gz`."""
    path = PurePosixPath(file_name.lower())
    return "".join(path.suffixes[-2:]) if path.suffix == ".gz" else path.suffix


def _get_member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))


def _estimate_stored_bytes(file: tuple[str, int]) -> int:
    """Estimate the bytes that a (name, size) pair adds to the warehouse. Most cells of a test file are blank."""
    name, size = file
    return size // 20 if parse_file_name(name).kind == "responses" else size


@contextmanager
def _open_archive(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise Refusal(f"{file.name}: the zip is damaged or cut short ({error}). Download it again.") from error
    except (NotImplementedError, RuntimeError) as error:  # an unsupported compression method, or encryption
        raise Refusal(f"{file.name}: this zip cannot be read ({error}). Unpack it, and load the directory.") from error
