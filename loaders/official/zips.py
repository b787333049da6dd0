"""Unpacks a member of a zip archive. Some of the OECD's archives use Deflate64, which `zipfile` does not support."""

import os
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from inflate64 import Inflater

DEFLATE64 = 9
_CHUNK_BYTES = 1 << 14  # small, because a chunk may expand about ten-thousandfold
# Section 4.3.7 of PKWARE's APPNOTE.TXT: the signature, and the lengths of the file name and of the extra field.
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LOCAL_HEADER_SIGNATURE = b"PK\x03\x04"
_ENCRYPTED_FLAG = 1


def unpack_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, output_path: Path) -> None:
    """Write the content of `member` to `output_path`. `archive` must have been opened from a path.

    Raises:
        zipfile.BadZipFile: The data is corrupt, or its size or CRC-32 differs from the declared one.
        RuntimeError: The member is encrypted.
    """
    with output_path.open("wb") as output:
        if member.compress_type != DEFLATE64:
            with archive.open(member) as content:
                shutil.copyfileobj(content, output, 1 << 20)
            return
        inflater, checksum = Inflater(), 0
        for chunk in _read_compressed_chunks(Path(str(archive.filename)), member):
            try:
                data = inflater.inflate(chunk)
            except ValueError as error:
                raise zipfile.BadZipFile(error) from error
            checksum = zlib.crc32(data, checksum)
            output.write(data)
            if output.tell() > member.file_size:
                break
        if (output.tell(), checksum) != (member.file_size, member.CRC):
            raise zipfile.BadZipFile(f"the size or CRC-32 of {output_path.name} differs from the declared one")


def _read_compressed_chunks(archive_path: Path, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield the compressed bytes of `member`, which follow its local header."""
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise RuntimeError(f"{member.filename} is encrypted")
    with archive_path.open("rb") as file:
        file.seek(member.header_offset)
        header = file.read(_LOCAL_HEADER.size)
        if len(header) < _LOCAL_HEADER.size or not header.startswith(_LOCAL_HEADER_SIGNATURE):
            raise zipfile.BadZipFile(f"the local header of {member.filename} is invalid")
        _, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        file.seek(name_length + extra_length, os.SEEK_CUR)
        remaining_bytes = member.compress_size
        while chunk := file.read(min(remaining_bytes, _CHUNK_BYTES)):
            remaining_bytes -= len(chunk)
            yield chunk
