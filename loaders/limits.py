"""Input limits, well above the sizes of real surveys. docs/input.md lists them."""

import shutil
from pathlib import Path

from loaders.errors import Refusal
from loaders.formatting import format_option

MAX_COLUMNS = 20_000
MAX_ITEM_SCORE = 20
MAX_ITEMS_PER_STUDENT = 500
MAX_CATEGORIZATIONS = 50
MAX_CATEGORIES = 500  # of one categorization
MAX_CODES_PER_ITEM = 1_000
MAX_UNPACKED_BYTES = 50 * 10**9  # of one zip, with the zips in it
MAX_COMPRESSION_RATIO = 500  # survey files compress about tenfold
MAX_ZIP_DEPTH = 3
MAX_CONTROL_FILE_BYTES = 20 * 10**6
MAX_LABELS = 5 * 10**6  # each value label counts once for each variable that has it
MAX_LINE_BYTES = 100_000


def require_at_most(count: int, limit: int, unit: str, file_name: str) -> None:
    """Raise Refusal if `count` exceeds `limit`.

    Args:
        count: The actual number.
        limit: The highest valid number.
        unit: The plural noun for what is counted, such as `columns`.
        file_name: The file that the message names.
    """
    if count > limit:
        raise Refusal(f"{file_name}: it has {count:,} {unit}; the limit is {limit:,}.")


def require_unpackable(byte_count: int, archive_path: Path, remaining_bytes: int = MAX_UNPACKED_BYTES) -> None:
    """Raise Refusal if unpacking a file would exceed the size limit or the compression ratio limit.

    Args:
        byte_count: The uncompressed size, or a lower bound of it.
        archive_path: The compressed file.
        remaining_bytes: The part of the size limit that enclosing archives have not used.
    """
    limit = min(remaining_bytes, MAX_COMPRESSION_RATIO * archive_path.stat().st_size + 10**7)
    require_at_most(byte_count, limit, "or more bytes unpacked", archive_path.name)


def require_disk_space(directory: Path, byte_count: int) -> None:
    """Raise Refusal if the file system of `directory` has fewer than `byte_count` free bytes."""
    if byte_count > (free_bytes := shutil.disk_usage(directory).free):
        raise Refusal(
            f"This needs about {byte_count / 1e9:.1f} GB of disk beside the warehouse, and {free_bytes / 1e9:.1f} GB are free. "
            f"Free disk space, or specify a warehouse on another disk with {format_option('db')}."
        )
