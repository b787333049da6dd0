"""Reads the text encoding that the header of a SAS data set or catalog declares.

pyreadstat reports it only after decoding with it, which fails at the first invalid byte.
"""

from pathlib import Path

_ENCODING_OFFSET = 70
# Python's codec for each of SAS's encoding numbers. 0 and 204 declare none, and are read as Windows-1252.
_CODECS = {
    0: "cp1252", 20: "utf-8", 28: "ascii", 29: "latin1", 30: "latin2", 31: "latin3", 32: "latin4", 33: "cyrillic",
    34: "arabic", 35: "greek", 36: "hebrew", 37: "latin5", 38: "latin6", 39: "cp874", 40: "latin9", 41: "cp437",
    42: "cp850", 43: "cp852", 44: "cp857", 45: "cp858", 46: "cp862", 47: "cp864", 48: "cp865", 49: "cp866",
    50: "cp869", 51: "cp874", 55: "cp720", 56: "cp737", 57: "cp775", 58: "cp860", 59: "cp863", 60: "cp1250",
    61: "cp1251", 62: "cp1252", 63: "cp1253", 64: "cp1254", 65: "cp1255", 66: "cp1256", 67: "cp1257", 68: "cp1258",
    69: "mac_roman", 70: "mac_arabic", 72: "mac_greek", 75: "mac_turkish", 118: "cp950", 123: "big5", 125: "gb18030",
    126: "cp936", 134: "euc_jp", 136: "cp932", 138: "shift_jis", 140: "euc-kr", 141: "cp949", 142: "cp949",
    163: "mac_iceland", 167: "iso2022_jp", 168: "iso2022_kr", 204: "cp1252", 205: "gb18030", 227: "latin8",
    242: "iso8859_13", 245: "mac_croatian", 246: "mac_cyrillic", 247: "mac_romanian", 248: "shift_jisx0213",
}  # fmt: skip


def read_declared_encoding(path: Path) -> str | None:
    """Return the name of the codec that the SAS file at `path` declares, or None if its number is not supported."""
    with path.open("rb") as file:
        return _CODECS.get(file.read(_ENCODING_OFFSET + 1)[-1])
