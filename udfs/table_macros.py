"""Table macros that wrap the UDFs for interactive use, with literal arguments and defaults."""

_COORDINATES = """
    list_value(unpack(columns(lambda name: list_contains([lower(requested_name) for requested_name in _columns], lower(name)))::double)) as "#coordinates",
    if(len("#coordinates") = len(_columns), "#coordinates", error('The table lacks one of the columns ' || _columns::varchar || '.'))
"""

TABLE_MACROS_SQL = """
create temp macro expected_profile(
    difficulties, categories, steps := null, slopes := null, guessing := null, latent_mean := 0, latent_sd := 1
) as table
with "#arguments" as (  -- an argument may be a subquery, which DuckDB does not allow in a lambda
    select difficulties::double[] as b, categories::varchar[] as names, steps::double[][] as tau, slopes::double[] as a,
        guessing::double[] as c, latent_mean::double as mu, latent_sd::double as sigma
),
"#form" as (
    select mu, sigma, case
        when list_bool_or([len(names) <> len(b), len(tau) <> len(b), len(a) <> len(b), len(c) <> len(b)])
        then error('expected_profile: every list needs one entry per item.')
        else list_transform(range(1, len(b) + 1), lambda i: {
            'category': names[i], 'difficulty': b[i], 'steps': tau[i], 'slope': a[i], 'guessing': c[i]})
    end as form_items
    from "#arguments"
)
select case_key as score, category, expected, p_plus, probabilities, p_values
from (
    select unnest(conditional_profiles(form_items, list_transform(
        range(1 + list_sum(list_transform(form_items, lambda item: greatest(len(item.steps), 1)))::bigint),
        lambda s: {'case_key': s, 'score': s::integer, 'mean': mu, 'sd': sigma}
    )), max_depth := 2)
    from "#form"
)
order by score, category;

create temp macro clustered(
    _table, _columns, method := 'lpa', k := null, max_k := 20, variances := 'equal', weights := null, seed := 1
) as table
with numbered as materialized (select *, row_number() over () as "#row", 1 as "#weight" from query_table(_table)),
points as (
    select "#row" as key, COORDINATES as coordinates,
        columns(lambda name: lower(name) = lower(coalesce(weights, '#weight')))::double as weight
    from numbered
),
fitted as (
    select unnest(cluster_points(
        list({'key': key, 'weight': weight, 'coordinates': coordinates}), method,
        {'k': k::integer, 'max_k': max_k::integer, 'variances': variances, 'seed': seed::integer}
    ), max_depth := 2)
    from points
)
select numbered.* exclude ("#row", "#weight"), fitted.cluster, fitted.membership, fitted.reached_max_k
from numbered left join fitted on fitted.key = "#row" order by "#row";

create temp macro rate_labelling(_table, _columns, _label) as table
select unnest(labelling_quality(list({'label': label, 'coordinates': coordinates})), max_depth := 2)
from (
    select columns(lambda name: lower(name) = lower(_label))::varchar as label, COORDINATES as coordinates
    from query_table(_table)
);

create temp macro compare_labellings(_table, _first, _second) as table
with pairs as (
    select columns(lambda name: lower(name) = lower(_first))::varchar as first,
        columns(lambda name: lower(name) = lower(_second))::varchar as second
    from query_table(_table)
)
select unnest(labelling_agreement(list({'first': first, 'second': second, 'n': n})), max_depth := 2)
from (select first, second, count(*) as n from pairs where first is not null and second is not null group by all);
""".replace("COORDINATES", _COORDINATES)
