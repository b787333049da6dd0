"""Reads the country of each row as a code."""

import re
import unicodedata
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from iso3166 import countries, countries_by_alpha3, countries_by_numeric

from loaders import cells
from loaders.errors import Refusal
from loaders.roles import has_official_name, remove_join_suffix
from loaders.source import Variable
from loaders.store.design import DesignReader

# The IEA's numbers for parts of countries; and Romania, which is ROM at the IEA and in PISA 2000.
_NON_ISO_NUMBERS = {"926": "ENG", "927": "SCO", "928": "NIR", "956": "BFL", "957": "BFR", "642": "ROM"}
# The names in the studies' value labels whose spelling or code differs from ISO 3166.
_STUDY_NAMES = {
    "Baku (Azerbaijan)": "QAZ", "Belgium (Flemish)": "BFL", "Belgium (French)": "BFR", "B-S-J-G (China)": "QCH",
    "B-S-J-Z (China)": "QCI", "Connecticut (USA)": "QUB", "Czech Republic": "CZE", "England": "ENG",
    "Florida (USA)": "QUA", "Himachal Pradesh-India": "QHP", "Hong Kong SAR": "HKG", "Hong Kong-China": "HKG",
    "Iran, Islamic Rep. of": "IRN", "Korea": "KOR", "Korea, Rep. of": "KOR", "Macao-China": "MAC",
    "Massachusetts (USA)": "QUC", "Miranda-Venezuela": "QVE", "Moldova": "MDA", "Northern Ireland": "NIR",
    "Palestinian Authority": "PSE", "Perm (Russian Federation)": "QRS", "Republic of Moldova": "MDA",
    "Russia": "RUS", "Scotland": "SCO", "Shanghai-China": "QCN", "Slovak Republic": "SVK",
    "Tamil Nadu-India": "QTN", "Turkey": "TUR", "United Kingdom": "GBR", "United States": "USA",
}  # fmt: skip
# The names whose code differs between the OECD and the IEA.
_OECD_NAMES = {"Chinese Taipei": "TAP", "Kosovo": "KSV"}
_IEA_NAMES = {"Chinese Taipei": "TWN", "Kosovo": "XKX", "Romania": "ROM"}
# For each study-specific code, the ISO code of the country that it denotes or is a region of.
_ISO_CODES = {"ENG": "GBR", "SCO": "GBR", "NIR": "GBR", "BFL": "BEL", "BFR": "BEL", "ROM": "ROU", "TAP": "TWN"}


def read_countries(reader: DesignReader) -> cells.Column:
    """Return the country of each row of the reader's batch, or ALL if the file has no country column.

    In a column with an official name, ISO numbers and country names are converted to three-letter codes.
    """
    design = reader.layout.design
    if "country" not in design:
        return pa.repeat("ALL", len(reader.batch))
    return convert_countries(reader, design["country"], reader.read_required_id("country"))


def convert_countries(reader: DesignReader, variable: Variable, values: cells.Column) -> cells.Column:
    """Return the countries of the text `values` of `variable`, a column of the reader's batch.

    Raises:
        Refusal: The label of an ISO number names another country.
    """
    design = reader.layout.design
    column = remove_join_suffix(variable.name)
    id_role = "student_id" if "student_id" in design else "school_id"
    has_official_ids = id_role in design and has_official_name(id_role, design[id_role])
    is_official = has_official_name("country", variable) or (column == "country" and has_official_ids)
    if column in ("cnt", "cty") and not variable.is_text:  # a factor: its codes 1, 2, ... are not ISO numbers
        values = cells.apply_value_labels(values, variable)
    encoded = values.combine_chunks().dictionary_encode()
    names = encoded.dictionary.to_pylist()
    codes = [find_country_code(name, column) if is_official else name for name in names]
    for name, code in zip(names, codes, strict=True):
        label = variable.value_labels.get(name, "")
        if is_official and name.isdecimal() and is_country_conflict(code, find_country_code(label, column)):
            raise Refusal(
                f"{reader.file_name}: {variable.name} is {name} in row {reader.row_numbers[pc.index(values, name).as_py()]}, which "
                f"is the ISO number of {code}, but its label is {label}. Save the column as text with the countries' "
                "names, or correct its numbers."
            )
    return pa.array([code.upper() if len(code) <= 3 else code for code in codes], pa.string()).take(encoded.indices)


def is_country_conflict(first: str, second: str) -> bool:
    """Return True if both codes denote countries, and different ones. A region's code such as QCN does not."""
    codes = {_ISO_CODES.get(code, code) for code in (first, second)}
    return len(codes) > 1 and codes <= countries_by_alpha3.keys()


def find_country_code(value: str, column: str = "cnt") -> str:
    """Return the three-letter code of a country, or `value` in upper case if it is not recognized.

    Args:
        value: An ISO or IEA number, or a country name.
        column: The official name of the column in lower case, which selects the OECD's or the IEA's codes.
    """
    if column != "cntryid" and value in _NON_ISO_NUMBERS:
        return _NON_ISO_NUMBERS[value]
    if country := countries_by_numeric.get(value.zfill(3)):
        return country.alpha3
    return _get_codes_by_name(column in ("cty", "idcntry")).get(_normalize_name(value), value.upper())


@cache
def _get_codes_by_name(is_iea: bool) -> dict[str, str]:
    names = {name: country.alpha3 for country in countries for name in (country.name, country.apolitical_name)}
    names |= _STUDY_NAMES | (_IEA_NAMES if is_iea else _OECD_NAMES)
    return {_normalize_name(name): code for name, code in names.items()}


def _normalize_name(name: str) -> str:
    return re.sub(r"[^a-z\d]", "", unicodedata.normalize("NFKD", name).lower())
