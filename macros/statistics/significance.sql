{#
    Return P(|Z| > |z|) for a standard normal Z, with a relative error below 1e-12: erfc(x) is exp(-x²)·(1 - u)/2 times a
    polynomial in u = (x - 3)/(x + 3), interpolated at Chebyshev points.
#}
{% macro compute_normal_tail(z) -%}
    {%- set x = 'abs(' ~ z ~ ') / sqrt(2)' -%}
    case when {{ x }} > 26 then 0 when {{ x }} >= 0 then least(1, exp(-pow({{ x }}, 2)) * 3 / ({{ x }} + 3) * list_reduce([
        1.10614660355311e-08, -2.73900552297403e-08, -1.26124608581641e-07, 2.49516257386667e-07,
        9.10516058339502e-07, -1.50049978748556e-06, -5.81606454225517e-06, 1.00821632287307e-05,
        3.58508834087215e-05, -9.22401644115436e-05, -1.8276921843296e-04, 1.01134969776651e-03,
        -4.04138959893312e-04, -8.94241101228953e-03, 3.98425871004329e-02, -1.03489087329971e-01,
        1.96742785701297e-01, -2.944648177228e-01, 3.5800230236278e-01
    ], lambda total, coefficient: total * ({{ x }} - 3) / ({{ x }} + 3) + coefficient)) end
{%- endmacro %}

{#
    Return the p-value of the two-sided test of `estimate` against 0. From 30 degrees of freedom on it is the normal test of the international
    reports, and below that Student's t. Under one degree of freedom, or with an `se` of 0, there is no test.
#}
{% macro compute_p_value(estimate, se, degrees_of_freedom) -%}
    {%- set ratio = '(%s) / nullif(%s, 0)' % (estimate, se) -%}
    case
        when {{ degrees_of_freedom }} > 30 - 1e-6 then {{ compute_normal_tail(ratio) }}
        when {{ degrees_of_freedom }} > 1 - 1e-6 then {{ compute_t_tail(ratio, '(%s)' % degrees_of_freedom) }}
    end
{%- endmacro %}

{#
    Return P(|T| > |t|) for up to 30 degrees of freedom: the incomplete beta function I_x(df / 2, 1 / 2) at x = df / (df + t²).
    Its power series (Abramowitz & Stegun 26.5.4) converges quickly for x up to 1/2; above that, the complement's does.
#}
{% macro compute_t_tail(t, df) -%}
    list_extract(list_transform(
        list_transform([{'squared': pow({{ t }}, 2), 'df': {{ df }}::double}], lambda test: case
            when test.squared >= test.df then {'x': test.df / (test.df + test.squared), 'a': test.df / 2, 'b': 0.5::double, 'base': 0}
            else {'x': test.squared / (test.df + test.squared), 'a': 0.5::double, 'b': test.df / 2, 'base': 1}
        end),
        lambda beta: abs(
            beta.base - pow(beta.x, beta.a) * pow(1 - beta.x, beta.b) * exp(lgamma(beta.a + beta.b) - lgamma(beta.a + 1) - lgamma(beta.b))
            * list_reduce(
                [1]::double[] || range(100, 0, -1)::double[],
                lambda total, k: 1 + total * beta.x * (beta.a + beta.b + k - 1) / (beta.a + k)
            )
        )
    ), 1)
{%- endmacro %}

{# Select `rows` with q_value by Benjamini and Hochberg, over the rows with a p_value that share the columns `family`. #}
{% macro add_q_values(rows, family) %}
    select * exclude (bound), case when p_value is not null then least(1, min(bound) over (
        partition by {{ family }} order by p_value desc nulls last
    )) end as q_value
    from (
        select *, p_value * count(p_value) over (partition by {{ family }})
            / count(p_value) over (partition by {{ family }} order by p_value nulls last) as bound
        from {{ rows }}
    )
{% endmacro %}
