-- The order of precedence is: the survey's setting, the general setting, the default.
{% set settings = {
    'model': ['varchar', "'auto'"],
    'omitted': ['varchar', "'wrong'"],
    'max_missing': ['integer', '5'],
    'min_correct': ['integer', '3'],
    'min_errors': ['integer', '3'],
    'min_booklet_share': ['double', '0.4'],
    'alpha': ['double', '0.01'],
    'exclude_items': ['varchar[]', '[]'],
    'group_by': ['varchar[]', "['sex']"],
    'assume_linear': ['boolean', 'false'],
    'cuts': ['map(varchar, double[])', 'map()'],
} %}

select
    survey
    {% for name, (type, default) in settings.items() %},
        coalesce(
            {{ get_setting("'/profiles/surveys/' || survey || '/" ~ name ~ "'", type) }},
            {{ get_setting("'/profiles/" ~ name ~ "'", type) }},
            {{ default }}
        ) as {{ name }}
    {% endfor %}
from {{ source('raw', 'surveys') }}, {{ source('raw', 'settings') }}
