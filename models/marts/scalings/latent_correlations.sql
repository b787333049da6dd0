select scaling, domain_a, domain_b, correlation, variance_a
from (
    select scaling, domain_a, variance_a, unnest(names) as domain_b, unnest(correlation_row) as correlation
    from (
        select scaling, names, unnest(names) as domain_a, unnest(variances) as variance_a, unnest(correlations) as correlation_row
        from {{ ref('int_scalings') }}
    )
)
where domain_a <> domain_b
order by scaling, domain_a, domain_b
