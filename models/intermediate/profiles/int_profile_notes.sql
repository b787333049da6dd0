with models as (
    select * from {{ select_stale_rows(ref('int_domain_designs')) }}
),

categories as (
    select * from {{ select_stale_rows(ref('int_profile_categories')) }}
),

inclusion as (
    select * from {{ select_stale_rows(ref('int_profile_inclusion')) }}
),

fits as (
    select * from {{ select_stale_rows(ref('int_calibrations')) }}
    union all
    select * from {{ select_stale_rows(ref('int_supplied_fits')) }}
),

notes (survey, note) as (
    select survey, domain || ' is not profiled: ' || skip_reason
    from models where not is_profiled

    union all

    select survey, domain || ' is not profiled: no categorization divides its items. Add a column such as format to an items table.'
    from models anti join {{ ref('int_profile_items') }} using (domain_key) where is_profiled

    union all

    select survey, domain || ': every item before a student''s last testlet counts as a routing item. If some were coded by hand, '
        || 'give the items table a column is_routing.'
    from {{ select_stale_rows(ref('int_items')) }}
    semi join (from models semi join {{ ref('int_routes') }} using (domain_key) where is_profiled) using (survey, domain)
    group by survey, domain
    having count(is_routing) = 0 and bool_and(can_route)

    union all

    select survey, domain || ' is left out of excess_percentages for ' || {{ format_truncated_list('country') }} || ': where one country calibrated '
        || 'the items, its EP is near 0 by construction. Load more countries that took them, or their parameters; ep_by works.'
    from {{ ref('int_self_calibrated') }} semi join categories using (domain_key)
    group by survey, domain

    union all

    select survey, domain || ': fewer than half of the students are included in '
        || {{ format_truncated_list("country || ' (' || floor(coalesce(percent_included, 0))::integer || '%)'") }} || '. See profile_inclusion.'
    from inclusion semi join categories using (survey, domain) where coalesce(percent_included, 0) < 50
    group by survey, domain

    union all

    select survey, domain || ': misfit is above 0.2 for ' || {{ format_truncated_list("item_id || ' (' || round(misfit, 2) || ')'") }}
        || '. Check the parameters and scoring, or use the setting exclude_items.'
    from fits where misfit > 0.2
    group by survey, domain

    union all

    select distinct survey, domain || ': the calibration did not converge, so its profiles have no standard errors or tests. '
        || 'Supply parameters, set model: pcm, or put the items with extreme parameters in exclude_items.'
    from {{ select_stale_rows(ref('int_calibrations')) }} where not converged

    union all

    select distinct survey, domain || ': the fit behind misfit did not converge, so misfit is rough. Check the parameters.'
    from {{ select_stale_rows(ref('int_supplied_fits')) }} where not converged

    union all

    select survey, domain || ': the latent distribution did not converge in ' || {{ format_truncated_list('country') }}
        || ', so profiles have no standard errors or tests there. Name fewer variables in group_by, and check the parameters.'
    from models join {{ ref('int_latent_distributions') }} using (survey, domain_key) where not converged
    group by survey, domain

    union all

    select distinct survey, categorization || ' is numeric, and is used as a categorization once the setting cuts names it.'
    from {{ select_stale_rows(ref('int_item_categories')) }} where category is null

    union all

    select distinct survey, domain || ': ' || categorization || ' has more than five categories, so it has no profile types.'
    from categories where n_categories > 5

    union all

    select survey, 'No country map of ' || {{ format_truncated_list('domain') }} || ': it needs four countries that share a category.'
    from categories
    semi join {{ ref('int_excess_percentages') }} using (survey, domain)
    anti join {{ ref('int_country_map') }} using (survey, domain)
    group by survey
)

select survey, 'profiles' as topic, note from notes
