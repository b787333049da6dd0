select
    survey,
    country,
    student_id,
    domain,
    categorization,
    category,
    score,
    observed,
    expected,
    observed - expected as deviation,
    {{ is_plus() }} as is_plus,
    p_plus,
    case when is_unconverged is null then profiles.p_value end as p_value
from {{ ref('int_student_profiles') }} as profiles
join {{ ref('int_profile_categories') }} using (survey, category_key)
join {{ ref('int_included_students') }} using (survey, student_key, domain_key)
join {{ ref('int_students') }} using (survey, country, student_key)
{{ join_unconverged_profiles() }}
