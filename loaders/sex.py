"""The recognized values for sex. Other values are stored unchanged, so that the checks can report them."""

_FEMALE_WORDS = ("f", "female", "girl", "girls")
_MALE_WORDS = ("m", "male", "boy", "boys")
WORDS = (*_FEMALE_WORDS, *_MALE_WORDS)

# An SQL expression over the column `sex`.
NORMALIZED_SEX_SQL = f"""case
    when lower(sex) in {_FEMALE_WORDS} then 'female'
    when lower(sex) in {_MALE_WORDS} then 'male'
    else sex
end"""

# The codes of ITSEX, ST004D01T and their predecessors, for a file that has no labels.
OFFICIAL_CODES = {"1": "female", "2": "male"}
OFFICIAL_MISSING_CODES = ("5", "7", "8", "9")
# The codes of MALE, which PISA has from 2025 on, where some economies withhold ST004D01T. Its 0 is "Female / Other".
MALE_CODES = {"0": "female", "1": "male"}


def is_conflict(first: str, second: str) -> bool:
    """Return True if one word means female and the other male."""
    words = {first.lower(), second.lower()}
    return not (words.isdisjoint(_FEMALE_WORDS) or words.isdisjoint(_MALE_WORDS))
