{# Macros that read the variable `areas` of dbt_project.yml. A scope is survey, scaling or typology. #}

{# Return the name of the column that holds the key in the tables of `area`. #}
{% macro get_key_column(area) %}
    {% set declaration = var('areas')[area] %}
    {{ return(declaration.get('key') or declaration.inputs | first) }}
{% endmacro %}

{#
    Return a query with the columns of `relation`, which has a row per member of `scope`, and a column <area>_area with
    the fingerprint of each area that has inputs in that scope.

    Each area has its own subquery. In one SELECT, DuckDB would copy an area's expression into every area that uses it,
    which multiplies the planning time.
#}
{% macro add_area_fingerprints(relation, scope) %}
    {% set query = namespace(text='from ' ~ relation) %}
    {% for area, declaration in var('areas').items() if scope in declaration.inputs %}
        {% set query.text = 'select *, %s as %s_area from (\n%s)' % (compute_digest(*declaration.inputs[scope]), area, query.text) %}
    {% endfor %}
    {{ return(query.text) }}
{% endmacro %}

{# Return a query with area, key, survey and fingerprint, from a `relation` that add_area_fingerprints made for `scope`. #}
{% macro unpivot_area_fingerprints(relation, scope) %}
    {% set areas, keys, fingerprints = [], [], [] %}
    {% for area, declaration in var('areas').items() if scope in declaration.inputs %}
        {% do areas.append(area) %}
        {% do keys.append(format_origin('survey', 'scaling') if (get_key_column(area), scope) == ('origin', 'scaling') else scope) %}
        {% do fingerprints.append(area ~ '_area') %}
    {% endfor %}
    select
        unnest({{ format_string_list(areas) }}) as area,
        unnest([{{ keys | join(', ') }}]) as key,
        survey,
        unnest([{{ fingerprints | join(', ') }}]) as fingerprint
    from {{ relation }}
{% endmacro %}
