{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters('_estimates', '_groups', '_variables', '_labels')}) }}

{% set spec = get_stage_spec() %}

{% set result_columns = "(['variable', 'statistic'] || %s || ['estimate', 'se', 'n', 'n_schools'] || %s || ['scaling', 'is_conditioned'])" % (spec.key_columns, spec.trailing_columns) %}

-- A joint statistic takes its scaling and convergence from all variables.
with variable_scales as (
    select
        reported.survey as survey,
        reported.variable_index as variable_index,
        reported.variable as variable,
        min(used.scale_name) as scale_name,
        bool_or(reported.is_by_draw) as is_by_draw,
        bool_and(used.is_converged) as is_converged,
        {{ is_conditioned(
            'any_value(used.conditioned_on)',
            "%s || coalesce(list(used.variable) filter (where %s and used.scale_key is null), [])" % (spec.grouping_columns, spec.is_joint)
        ) }} as is_conditioned
    from query_table(_variables) as reported
    join query_table(_variables) as used on used.survey = reported.survey and ({{ spec.is_joint }} or used.variable_index = reported.variable_index)
    group by reported.survey, reported.variable_index, reported.variable
),

output_rows as (
    select
        *,
        -- Groups by draw may be expressions in any plausible values, and their shares depend on no other values.
        case when statistic = 'percent_of_students' and is_by_draw then {{ get_draws_scaling_name() }} else scale_name end as scaling
    from query_table(_estimates) join query_table(_groups) using (group_key) join variable_scales using (survey, variable_index)
)

{{ select_result_columns(spec, result_columns, "'output_rows'", '_labels') }}
