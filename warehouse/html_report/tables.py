"""Selects the rows that the page embeds: only aggregates, and no estimate of a group too small for a standard error.

Each value is rounded once, here, by a cast to DECIMAL. The scale of that type is the number of digits that the page shows.
"""

from typing import NamedTuple

import duckdb
import pyarrow as pa

MAX_PATTERNS = 12  # The limit applies per country, to even and to uneven patterns separately.
MAX_NEIGHBORS = 10
# A variable that describes clusters is omitted if it has more values, which would crowd the chart and might identify students.
MAX_DISTINCT_VALUES = 12
ALPHA = 0.05
# PISA's index of economic, social and cultural status, and the IEA's scales of home resources, in order of preference.
RESOURCE_INDICES = ("escs", "bsbgher", "asbghrl", "asbhses")


class _Contrast(NamedTuple):
    """The arguments of `achievement_gap` that define a gap: group `first` minus group `second` of `variable`."""

    variable: str
    first: str
    second: str
    bins: int | None


def _select_rounded(digits: int, *names: str, **expressions: str) -> str:
    """Return a select list of the columns `names` and the aliased `expressions`, rounded to `digits` decimals."""
    columns = {name: name for name in names} | expressions
    return ", ".join(f"try_cast({value} as decimal(38, {digits})) as {name}" for name, value in columns.items())


def _select_estimate(value: str, se: str = "se", digits: int = 1) -> str:
    """Return a select list of `estimate` and its 95% interval (`low`, `high`), and of `se` with one more digit."""
    bounds = {"low": f"{value} - 1.96 * {se}", "high": f"{value} + 1.96 * {se}"}
    return f"{_select_rounded(digits, estimate=value, **bounds)}, {_select_rounded(digits + 1, se=se)}"


_TEST_COLUMNS = f"p_value < {ALPHA} as is_significant, {_select_rounded(3, 'p_value')}"
_NATIONAL_CTE = (
    "national as (select survey, scaling, domain, country, mean as estimate, se from achievement where se is not null)"
)

QUERIES = {
    "surveys": """
        select surveys.*, is_weighted
        from surveys join (select survey, bool_or(weight <> 1) as is_weighted from students group by survey) using (survey)
        order by study, year desc, survey
    """,
    "countries": "select survey, country, name, is_benchmarking from countries order by survey, name collate noaccent.nocase, country",
    "notes": "from notes order by all",
    "means": f"""
        with {_NATIONAL_CTE}
        select survey, scaling, domain, country, n, {_select_estimate("mean", "achievement.se")}, {_select_rounded(1, "sd", "p10", "p90")},
            rank, highest_rank, lowest_rank, n_countries
        from achievement left join ranks('national') using (survey, scaling, domain, country)
        where achievement.se is not null order by mean desc, country
    """,
    "averages": f"""
        with {_NATIONAL_CTE}
        select survey, scaling, domain, n_countries, {_select_estimate("estimate")} from country_average('national') where n_countries > 2
    """,
    "against_average": f"""
        with {_NATIONAL_CTE}
        select survey, scaling, domain, country, {_select_estimate("estimate")}, {_TEST_COLUMNS}
        from country_differences('national') where other_country = 'average'
    """,
    "trends": f"""
        with {_NATIONAL_CTE}, official as (select survey, country, domain as variable from national where scaling = 'official')
        select survey, country, variable as domain, from_survey, from_country, {_select_estimate("estimate")}, {_select_rounded(2, "link_error")}, {_TEST_COLUMNS}
        from trends
        semi join official using (survey, country, variable)
        semi join (select survey as from_survey, country as from_country, variable from official) using (from_survey, from_country, variable)
        where statistic = 'mean'
    """,
    "levels": f"""
        with subdivided_levels as (select distinct survey, variable as domain, 'a' as letter from estimates where label = 'level 1a')
        select survey, domain, country, level, concat(label, case when level <= 1 then letter end) as label, lower_cut, {_select_estimate("percent")},
            {_select_rounded(1, above="percent_at_or_above", below="100 - percent_at_or_above")}, {_select_rounded(2, "at_or_above_se")}
        from competency_levels left join subdivided_levels using (survey, domain) where se is not null order by level
    """,
    "patterns": f"""
        select survey, country, math_level, reading_level, science_level, is_uneven, n_in_pattern as n, {_select_estimate("percent")}
        from level_patterns where se is not null and not is_rare
        qualify row_number() over (partition by survey, country, is_uneven order by percent desc, pattern) <= {MAX_PATTERNS}
        order by percent desc, pattern
    """,
    "uneven": f"""
        select survey, country, {_select_rounded(1, percent="sum(percent * is_uneven::integer)")}
        from level_patterns where se is not null group by survey, country
    """,
    "ep": f"""
        select survey, domain, categorization, category, country, n, parameter_source, {_select_estimate("ep")}, is_significant,
            {_select_rounded(1, "ep_unweighted", "chi_square")}, {_select_rounded(3, "q_value", "chi_square_p")}, chi_square_p < 0.01 as is_bold,
            row_number() over (countries order by ep desc, country) as rank,
            row_number() over (countries order by excess_percentages.ep_unweighted desc, country) as paper_rank
        from excess_percentages where se is not null
        window countries as (partition by survey, domain, categorization, category)
        -- Sort categories by the first number in their name, with "up to 50" before "over 50".
        order by categorization, try_cast(regexp_extract(category, '((^| )-)?\\d[\\d.]*') as double), category ^@ 'over ', category
    """,
    "residuals": f"""
        select survey, domain, country, item_id, n, {_select_estimate("residual", digits=3)}
        from item_residuals where se is not null order by survey, domain, country, item_id
    """,
    "categories": "from item_categories semi join item_residuals using (survey, item_id)",
    "items": "select survey, item_id, label from items semi join item_residuals using (survey, item_id) where label is not null",
    "map": f"""
        select survey, domain, country, {_select_rounded(2, x="flat_x", y="flat_y")}, {_select_rounded(3, stress="flat_stress", r_squared="flat_r_squared")}
        from country_map order by country
    """,
    "neighbours": f"""
        select survey, domain, country, other_country, {_select_rounded(1, "distance")} from country_distances
        qualify row_number() over (partition by survey, domain, country order by country_distances.distance, other_country) <= {MAX_NEIGHBORS}
        order by country_distances.distance, other_country
    """,
    "inclusion": f"select * replace ({_select_rounded(1, 'percent_included')}) from profile_inclusion",
    "typologies": "select * exclude (continuum_bic_gain) from typologies",
    "members": "select distinct typology, country from cluster_assignments where method = 'ward' and k_rule = 'free' order by all",
    "clusters": f"""
        select typology, method, k_rule, cluster, level, domain, n, {_select_estimate("percent", "percent_se")}, {_select_rounded(1, "mean", "p10", "p90")}
        from cluster_profiles where percent_se is not null order by typology, method, k_rule, level, cluster, domain
    """,
    "selection": f"""
        select typology, method, k, {_select_rounded(1, "aic", "bic", "sabic", "calinski_harabasz")}, is_chosen
        from cluster_selection order by typology, method, k
    """,
    "agreement": f"""
        select typology, method, k_rule, reference, {_select_rounded(2, "adjusted_rand")}, {_select_rounded(1, error="100 * classification_error")}
        from cluster_agreement
    """,
    "quality": f"select typology, method, k_rule, k, {_select_rounded(2, 'silhouette', 'pearson_gamma')} from cluster_quality",
    "cluster_shares": f"""
        select typology, method, k_rule, cluster, variable, n, {_select_estimate("percent")},
            coalesce(from_json(value_labels, '"map(varchar, varchar)"')[backgrounds.value], backgrounds.value) as value,
            dense_rank() over (partition by typology, variable order by try_cast(backgrounds.value as double), backgrounds.value) as value_index
        from cluster_backgrounds as backgrounds join typologies using (typology) join variables using (survey, variable)
        where se is not null and percent is not null
        qualify count(distinct backgrounds.value) over (partition by typology, variable) <= {MAX_DISTINCT_VALUES}
        order by typology, method, k_rule, variable, cluster, value_index
    """,
    "cluster_means": f"""
        select typology, method, k_rule, cluster, variable, n, {_select_estimate("mean", digits=2)}
        from cluster_backgrounds where se is not null and mean is not null order by typology, method, k_rule, variable, cluster
    """,
    "variables": f"""
        select survey, variable, label from variables
        where variable in (select variable from cluster_backgrounds) or lower(variable) in {RESOURCE_INDICES}
    """,
}

_GROUPS_QUERY = f"""
    select survey, scaling, domain, country, $variable as variable, value, n, {_select_estimate("mean")}
    from achievement_by($survey, $variable, bins := $bins, domains := $domains)
    where se is not null and value is not null order by value
"""
_GAPS_QUERY = f"""
    select survey, scaling, domain, country, $variable as variable, n, is_conditioned, {_select_estimate("gap")}, {_TEST_COLUMNS}
    from achievement_gap($survey, $variable, $first, $second, bins := $bins, domains := $domains)
    where se is not null order by gap desc, country
"""
# The query time is proportional to the number of domains, so sub-domains such as math_algebra are excluded.
_GAP_DOMAINS_QUERY = """
    with domains as (select distinct survey, domain from achievement)
    select survey, list(domain) from domains as child
    anti join domains as parent on parent.survey = child.survey and child.domain ^@ (parent.domain || '_')
    group by survey order by survey
"""


def fetch_report_tables(connection: duckdb.DuckDBPyConnection) -> dict[str, list[pa.Table]]:
    """Return the chunks of each table of the page: one for each of QUERIES, and one per contrast for groups and gaps."""
    tables = {name: [connection.sql(query).to_arrow_table()] for name, query in QUERIES.items()}
    tables |= {"groups": [], "gaps": []}
    for survey, domains in connection.sql(_GAP_DOMAINS_QUERY).fetchall():
        for variable, first, second, bins in _find_contrasts(connection, survey):
            parameters = {"survey": survey, "variable": variable, "bins": bins, "domains": domains}
            tables["groups"].append(connection.sql(_GROUPS_QUERY, params=parameters).to_arrow_table())
            tables["gaps"].append(
                connection.sql(_GAPS_QUERY, params=parameters | {"first": first, "second": second}).to_arrow_table()
            )
    return tables


def _find_contrasts(connection: duckdb.DuckDBPyConnection, survey: str) -> list[_Contrast]:
    """Return the contrasts by sex and by the first resource index, if the variable varies in a country of `survey`."""
    students = connection.table(f'"background_{survey.replace("-", "_")}"')

    def has_variation(column: str) -> bool:
        return bool(students.aggregate(f"count(distinct {column}) as n", "country").filter("n > 1").fetchall())

    numeric_columns = {
        name.lower(): name
        for name, column_type in zip(students.columns, students.types, strict=True)
        if column_type != "VARCHAR"
    }
    indices = [numeric_columns[name] for name in RESOURCE_INDICES if name in numeric_columns and has_variation(name)]
    sex_contrasts = [_Contrast("sex", "female", "male", None)] if has_variation("sex") else []
    return sex_contrasts + [_Contrast(name, "4", "1", 4) for name in indices[:1]]
