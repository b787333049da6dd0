"""Resolves the missing codes of the columns that have a role, and of plausible values.

`--missing none` applies to background variables. Only `--missing COLUMN=none` keeps a sentinel in these columns.
"""

from collections.abc import Collection
from dataclasses import replace

from loaders.context import FileContext
from loaders.declared_codes import add_codes, add_column_codes, match_code, parse_number, read_distinct_values
from loaders.formatting import format_option
from loaders.missing_codes import add_labelled_codes, create_sentinel_error, format_codes
from loaders.sentinels import is_code
from loaders.source import Source, Variable, format_code, normalize_name
from loaders.studies import Scale, Survey

# Every row needs an id and a country, so those have no missing codes.
ROLES_WITH_CODES = ("school_id", "booklet", "sex", "weight", "jk_zone", "jk_rep")


def resolve_role_codes(source: Source, role: str, variable: Variable, survey: str, context: FileContext) -> Variable:
    """Return the column of `role` with all its missing codes.

    A school id of 9 or a weight of 99 can be valid. So a code of `--missing CODES` is missing here only if it is a
    word, is negative, or is more than twice as large as every other value.

    Raises:
        Refusal: A value may or may not be a missing code, and --missing does not decide.
    """
    options = context.options.missing
    variable = add_labelled_codes(variable)
    if role not in ROLES_WITH_CODES:
        return variable
    column_codes = options.column_codes.get(normalize_name(variable.name))
    variable = add_column_codes(source, variable, context)
    # A pass over a streamed file is slow, and the publishers declare the codes of these columns.
    detects_codes = column_codes is None and source.is_in_memory
    if column_codes == () or not (options.codes or detects_codes):
        return variable

    values = read_distinct_values(source, variable)
    numbers = {number for value in values if (number := parse_number(format_code(value))) is not None}
    numbers = {number for number in numbers if not _is_declared(number, variable)}
    requested = [code for code in options.codes if match_code(code, values, variable)]
    sentinel_candidates = [
        format_code(number) for number in sorted(numbers) if detects_codes and _is_sentinel_candidate(role, number)
    ]
    candidates = dict.fromkeys((*requested, *sentinel_candidates))
    maximum = max(numbers - set(map(parse_number, candidates)), default=None)

    missing: list[str] = []
    undecided: list[str] = []
    retained_codes: list[str] = []
    for code in candidates:
        number = parse_number(code)
        if number is not None and (number not in numbers or code in variable.value_labels):
            continue
        if number is None or number < 0 or role == "sex" or (maximum is not None and number > 2 * maximum):
            is_confirmed = code in requested or (Survey.from_name(survey).study and role != "weight")
            (missing if is_confirmed else undecided).append(code)
        elif maximum is not None and number > maximum + 1 and (code in requested or role == "jk_zone"):
            if column_codes is None:
                undecided.append(code)
        elif code in requested:
            retained_codes.append(code)
    if undecided:
        raise create_sentinel_error(source.name, {variable.name: undecided}, {}, {})
    if listing := format_codes({variable.name: missing}):
        context.warn(f"these values count as missing: {listing}.")
    if listing := format_codes({variable.name: retained_codes}):
        option = format_option("missing", "CODES")
        context.warn(f"these values are within the range of the valid ones, so {option} keeps them: {listing}.")
    return add_codes(variable, [spelling for code in missing for spelling in match_code(code, values, variable)])


def resolve_scale_codes(source: Source, scale: Scale, context: FileContext) -> Scale:
    """Return `scale` with the missing codes of its draws. --missing for one draw applies to all draws of the scale."""
    options = context.options.missing
    draw_codes = [options.column_codes[name] for name in _get_normalized_names(scale) if name in options.column_codes]
    if () in draw_codes:
        return scale
    for draw in scale.draws:
        add_column_codes(source, draw, context)  # refuses words, and warns of codes that match no value
    codes = [code for codes in (options.codes, *draw_codes) for code in codes if parse_number(code) is not None]
    return replace(scale, draws=tuple(add_codes(add_labelled_codes(draw), codes) for draw in scale.draws))


def find_undecided_domains(scales: Collection[Scale], context: FileContext) -> list[str]:
    """Return the domains whose plausible values may have sentinels, since --missing does not name their columns."""
    options = context.options.missing
    return [s.domain for s in scales if options.column_codes.keys().isdisjoint(_get_normalized_names(s))]


def _get_normalized_names(scale: Scale) -> list[str]:
    return [normalize_name(draw.name) for draw in scale.draws]


def _is_declared(number: float, variable: Variable) -> bool:
    low, high = variable.missing_range or (1, 0)
    return low <= number <= high or number in map(parse_number, variable.missing_codes)


def _is_sentinel_candidate(role: str, number: float) -> bool:
    """Return True if `number` may be a missing code of `role`.

    Negative weights are refused elsewhere, and any positive number may be the id of a school or booklet.
    """
    if number < 0:
        return role in ("school_id", "booklet", "jk_zone") and number.is_integer() and is_code(number, -1)
    return role in ("weight", "jk_zone") and number >= 97 and is_code(number, 1)
