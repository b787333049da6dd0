"""Opens the files of statistical packages, which have labels and missing codes."""

from pathlib import Path

from loaders.context import FileContext
from loaders.source import Source

SUFFIXES = (".sav", ".zsav", ".sas7bdat", ".dta", ".rdata", ".rda", ".rds")


def open_labelled(path: Path, context: FileContext | None = None) -> Source:
    """Return a source for an SPSS, SAS, Stata or R file. Readers are imported on demand, because that is slow.

    Args:
        path: The file, whose suffix selects the reader.
        context: Supplies the encoding and receives warnings. By default the encoding is detected.
    """
    context = context or FileContext(path.name)
    match path.suffix.lower():
        case ".sas7bdat":
            from loaders.formats.sas import open_sas

            return open_sas(path, context)
        case ".dta":
            from loaders.formats.stata import open_dta

            return open_dta(path, context)
        case ".rdata" | ".rda" | ".rds":
            from loaders.formats.r_data import open_rdata

            return open_rdata(path, context)
        case _:
            from loaders.formats.spss import open_sav

            return open_sav(path, context)
