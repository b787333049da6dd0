{# The view level_patterns has one column for each of these domains. #}
{% set domains = ['math', 'reading', 'science'] %}

with scales as (
    select * from {{ select_stale_rows(ref('int_level_cuts')) }} semi join {{ ref('main_domains') }} using (domain)
),

levels as (
    select student_key, domain, list_transform(draws, lambda x: {{ assign_competency_level('x') }}) as levels
    from {{ ref('int_official_values') }} join scales using (survey, scale_key)
),

students as (
    select
        survey,
        country,
        class_key,
        unit,
        {% for domain in domains %} {{ domain }}.levels as {{ domain }}, {% endfor %}
        {% for domain in domains %} ({{ domain }}.levels is not null)::integer {{ '+' if not loop.last }} {% endfor %} as n_domains
    from {{ select_stale_rows(ref('int_students')) }}
    {% for domain in domains %}
        left join (select student_key, levels from levels where domain = '{{ domain }}') as {{ domain }} using (student_key)
    {% endfor %}
),

-- Only students with values in all main domains of their country count, and the country needs at least two.
draws as (
    select
        class_key,
        unit,
        generate_subscripts(coalesce({{ domains | join(', ') }}), 1) as draw,
        {% for domain in domains %} unnest({{ domain }}) as {{ domain }}{{ ',' if not loop.last }} {% endfor %}
    from students
    join (select survey, country, max(n_domains) as n_domains from students group by all) using (survey, country, n_domains)
    where n_domains > 1
),

-- pattern_key has one decimal digit per domain: the level, or 9 if the domain is absent.
class_totals as (
    select
        100 * coalesce(math, 9) + 10 * coalesce(reading, 9) + coalesce(science, 9) as pattern_key,
        class_key,
        draw,
        count(*) as n,
        sum(unit) as weight_sum
    from draws
    group by pattern_key, class_key, draw
),

sizes as (
    select survey, country, pattern_key, sum(n)::bigint as n_in_pattern, nullif(count(distinct school_key), 0) as n_in_pattern_schools
    from class_totals join {{ ref('int_replicate_classes') }} using (class_key)
    where draw = 1
    group by survey, country, pattern_key
),

shares as (
    select *, [nullif(pattern_key // divisor % 10, 9) for divisor in [100, 10, 1]] as levels
    from ({{ estimate_shares('class_totals', ['survey', 'country'], 'pattern_key') }})
)

select
    survey,
    country,
    concat_ws(', ' {% for domain in domains %}, '{{ domain }} ' || levels[{{ loop.index }}] {% endfor %}) as pattern,
    {% for domain in domains %} levels[{{ loop.index }}] as {{ domain }}_level, {% endfor %}
    n,
    n_schools,
    percent,
    percent_se as se,
    -- Low is up to level 2 and high from level 4, in PISA and for the IEA.
    not list_contains(levels, 3) and 1 in (
        len(list_filter(levels, lambda level: level <= 2)), len(list_filter(levels, lambda level: level >= 4))
    ) as is_uneven,
    coalesce(n_in_pattern, 0) as n_in_pattern,
    not coalesce({{ is_within_size_limits('n_in_pattern', 'n_in_pattern_schools') }}, false) as is_rare
from shares left join sizes using (survey, country, pattern_key)
