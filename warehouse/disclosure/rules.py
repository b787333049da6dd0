"""The suppression rule of each view and table macro. A small cell is a row based on under MIN_STUDENT_COUNT students."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from loaders.store.sql import quote_identifier

MIN_STUDENT_COUNT = 5

# Keys and sample sizes are never withheld. All other columns of a small cell are NULL, so new columns are safe by default.
_COMMON_COLUMNS = ("survey", "country", "scaling", "domain", "variable", "statistic", "n", "n_schools", "n_students")


@dataclass(frozen=True)
class Rule:
    """How to withhold the small cells of a relation. The SQL expressions refer to its row as `cells`.

    Attributes:
        is_small: True for a row whose statistics are withheld. NULL counts as true.
        public_columns: The columns that such a row keeps, besides the common keys and sample sizes.
        is_omitted: True for a row that is omitted, because its keys alone disclose data of very few students.
        replacements: By column, the expression that such a row has in place of NULL.
    """

    is_small: str = "false"
    public_columns: Sequence[str] = ()
    is_omitted: str = "false"
    replacements: Mapping[str, str] = field(default_factory=dict)

    def build_query(self, relation: str, columns: Sequence[str]) -> str:
        """Return a query that selects from a relation with its small cells withheld, preserving the row order.

        Args:
            relation: The name of the relation, quoted as SQL.
            columns: The names of its columns, unquoted.
        """
        if self == NO_SMALL_CELLS:
            return f"from {relation}"
        expressions = ", ".join(f"{self._mask_column(name)} as {quote_identifier(name)}" for name in columns)
        return f'select {expressions} from ({self._build_flag_query(relation)}) where not "#is_omitted" order by "#row_number"'

    def build_count_query(self, relation: str) -> str:
        """Return a query for the number of rows of `relation` that are withheld partly or entirely."""
        return f'select count(*) from ({self._build_flag_query(relation)}) where "#is_small" or "#is_omitted"'

    def _build_flag_query(self, relation: str) -> str:
        return f"""
            select *, coalesce({self.is_small}, true) as "#is_small", coalesce({self.is_omitted}, true) as "#is_omitted"
            from (select *, row_number() over () as "#row_number" from {relation}) as cells
        """

    def _mask_column(self, name: str) -> str:
        if name in (*_COMMON_COLUMNS, *self.public_columns):
            return quote_identifier(name)
        return f'case when "#is_small" then {self.replacements.get(name, "null")} else {quote_identifier(name)} end'


def _build_small_cell_condition(*counts: str) -> str:
    """Return a SQL condition that is true if any of the SQL expressions `counts` is below MIN_STUDENT_COUNT."""
    return " or ".join(f"{count} < {MIN_STUDENT_COUNT}" for count in counts)


NO_SMALL_CELLS = Rule()
_CATEGORY_COLUMNS = ("categorization", "category")
_PARTITION_COLUMNS = ("typology", "method", "k_rule")
_LEVEL_COLUMNS = ("level", "label")
_ITEM_PARAMETER_COLUMNS = ("difficulty", "steps", "step_1", "step_2", "step_3", "slope", "guessing")

# The second expression is the denominator of percent_included.
_IS_SMALL_INCLUSION = _build_small_cell_condition(
    "n_students", "coalesce(nullif(n_students - n_short_booklet, 0), n_students)"
)
_RARE_ITEMS_QUERY = f"""
    select survey, item_id from intermediate.int_items anti join (
        select item_key
        from (select code_key, count(*) as n from (select unnest(code_keys) as code_key from intermediate.int_responses) group by code_key)
        join intermediate.int_code_scores using (code_key)
        where status <> 'not_reached' group by item_key having sum(n) >= {MIN_STUDENT_COUNT}
    ) using (item_key)
"""
# In cluster_backgrounds, n is the size of the whole cluster, so the students with each value are counted here.
_IS_RARE_VALUE = f"""
    cells.percent is not null and not exists (
        from (
            select typology, partition_key, cluster, variable, value
            from intermediate.int_cluster_members join intermediate.int_typology_variables using (typology, student_key)
            where describes and not is_continuous group by all having count(*) >= {MIN_STUDENT_COUNT}
        ) as frequent
        join intermediate.int_partition_rules using (typology, partition_key)
        where typology = cells.typology and method = cells.method and k_rule = cells.k_rule and cluster = cells.cluster
            and variable = cells.variable and frequent.value is not distinct from cells.value
    )
"""
# In trends, n is the sum of the sample sizes of both cycles.
_HAS_SMALL_CYCLE = f"""
    not exists (
        from achievement as later
        where later.survey = cells.survey and later.country = cells.country and later.domain = cells.variable
            and later.scaling = 'official' and not ({_build_small_cell_condition("later.n", "cells.n - later.n")})
    )
"""
# A note may disclose a student id, unrecognized values of sex, or a statistic in parentheses after a country or an item
# (the percentage included, or the misfit).
_STUDENT_EXAMPLE_PATTERN = r"'(student\(s\) of .*?), such as .*?, '"
_UNKNOWN_SEX_PATTERN = r"'(?s)sex is .* (for [\d,]+ student\(s\))'"
_HAS_SMALL_NOTE = f"""
    regexp_matches(cells.note, {_STUDENT_EXAMPLE_PATTERN}) or regexp_matches(cells.note, {_UNKNOWN_SEX_PATTERN}) or cells.topic = 'profiles' and exists (
        from (select survey, country as name from profile_inclusion where {_IS_SMALL_INCLUSION} union all {_RARE_ITEMS_QUERY}) as small
        where small.survey = cells.survey and contains(cells.note, ' ' || small.name || ' (')
    )
"""
_REDACTED_NOTE = rf"""
    note.regexp_replace({_STUDENT_EXAMPLE_PATTERN}, '\1 ').regexp_replace({_UNKNOWN_SEX_PATTERN}, 'sex has other words \1')
        .regexp_replace(' \([\d.]+%?\)', '', 'g')
"""

# Student-level views, including background_<survey>, have no rule.
VIEW_RULES = {
    # These views hold metadata and sample sizes. labels.py builds the rules of the two that hold value labels.
    **dict.fromkeys(
        ("surveys", "countries", "loaded_columns", "variables", "country_labels", "items", "item_categories", "booklets", "booklet_items"),
        NO_SMALL_CELLS,
    ),
    # A scaling, a typology and a country on the map each require at least 30 students.
    **dict.fromkeys(
        ("scaling_fit", "latent_correlations", "typologies", "cluster_selection", "cluster_quality", "country_map", "country_distances"),
        NO_SMALL_CELLS,
    ),
    "notes": Rule(_HAS_SMALL_NOTE, ["topic"], replacements={"note": _REDACTED_NOTE}),
    "excess_percentages": Rule(_build_small_cell_condition("n"), [*_CATEGORY_COLUMNS, "model", "parameter_source"]),
    "item_residuals": Rule(_build_small_cell_condition("n"), ["item_id"]),
    "profile_inclusion": Rule(_IS_SMALL_INCLUSION, ["n_short_booklet"]),
    "profile_types": Rule(_build_small_cell_condition("n"), ["categorization", "profile_type"]),
    "item_parameters": Rule(
        f"(cells.survey, cells.item_id) in ({_RARE_ITEMS_QUERY})",
        ["item_id", "model", "scale_constant", "source", "converged"],
        replacements={name: f"case when source = 'supplied' then {name} end" for name in _ITEM_PARAMETER_COLUMNS},
    ),
    "achievement": Rule(_build_small_cell_condition("n")),
    "competency_levels": Rule(_build_small_cell_condition("n"), [*_LEVEL_COLUMNS, "lower_cut"]),
    "level_patterns": Rule(
        _build_small_cell_condition("n_in_pattern"),
        ["pattern", "math_level", "reading_level", "science_level", "is_uneven", "n_in_pattern", "is_rare"],
        is_omitted=_build_small_cell_condition("n"),
    ),
    "estimates": Rule(_build_small_cell_condition("n"), _LEVEL_COLUMNS),
    "trends": Rule(_HAS_SMALL_CYCLE, [*_LEVEL_COLUMNS, "from_survey", "link_error"]),
    "cluster_profiles": Rule(_build_small_cell_condition("n"), [*_PARTITION_COLUMNS, "cluster"]),
    "cluster_agreement": Rule(_build_small_cell_condition("n"), [*_PARTITION_COLUMNS, "reference"]),
    "cluster_backgrounds": Rule(_build_small_cell_condition("n"), [*_PARTITION_COLUMNS, "cluster"], is_omitted=_IS_RARE_VALUE),
}  # fmt: skip

# These rules apply to users' models. A small cell also loses its grouping values, which may be student ids. The other
# macros have no rule, because their n does not count the students of each value, category or country in a statistic.
MACRO_RULES = {
    **dict.fromkeys(
        ("achievement_by", "ep_by", "means", "levels", "percentiles", "correlations", "variance_components", "profile_analysis"),
        Rule(_build_small_cell_condition("n"), _CATEGORY_COLUMNS),
    ),
    **dict.fromkeys(("achievement_gap", "ep_gap"), Rule(_build_small_cell_condition("n_first", "n_second"), [*_CATEGORY_COLUMNS, "n_first", "n_second"])),
    # The result lacks the sizes of the two groups, but its standard error is NULL if either group is small.
    "gaps": Rule("se is null"),
}  # fmt: skip
