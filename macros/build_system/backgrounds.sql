{#
    dbt's graph cannot depend on data, so the post-hook of int_variables creates each background_<survey>: one table per
    kind of file and layer, with missing codes as null, and a view that joins those tables to the students.
#}
{% macro create_backgrounds() %}
    {% if execute %}
        {% set obsolete_relations %}
            select distinct schema_name, name, kind from intermediate.owned_relations
            where owner = 'background' and (
                kind = 'table' and ({{ is_stale("split_part(name, '/', 2)") }} or split_part(name, '/', 2) not in (select survey from {{ this }}))
                or kind = 'view' and name not in (select {{ format_background_view_name('survey') }} from {{ this }})
            )
        {% endset %}
        {{ drop_relations(obsolete_relations) }}
        {% for survey, sources in get_query_rows(select_background_sources(select_stale_rows(this))) | groupby('survey') %}
            {{ create_background_tables(survey, sources) }}
            {{ create_background_view(survey, sources) }}
        {% endfor %}
        {{ create_background_macros() }}
    {% endif %}
{% endmacro %}

{# Return a SQL expression for the name of the background view of the SQL expression `survey`. #}
{% macro format_background_view_name(survey) -%}
    ('background_' || replace({{ survey }}, '-', '_'))
{%- endmacro %}

{# Return the qualified names of the macros that create_background_macros creates. #}
{% macro list_background_macros() %}
    {{ return([
        'intermediate.background_label_locations', 'intermediate.background_relation', 'intermediate.background_has_labels',
        'main.#is_student_data_frame',
    ]) }}
{% endmacro %}

{# Return the statements that store metadata as constants in scalar macros. A table macro needs it at bind time, when it cannot read a table. #}
{% macro create_background_macros() %}
    {% set surveys, labelled_variables = run_query(
        "select to_json(coalesce(list(distinct survey), []))::varchar, "
        ~ "concat('|', string_agg(distinct variable_key || '|', '') filter (is_labelled)) from " ~ this
    )[0] %}
    {% set locations = run_query(select_label_locations())[0][0] %}
    create or replace macro intermediate.background_label_locations(name) as list_transform(
        string_split({{ quote_literal(locations) }}, '|' || left(md5(lower(name)), 12) || '=')[2:], lambda entry: string_split(split_part(entry, '|', 1), ':')
    );
    -- warehouse.connect() shadows this with a macro that can inspect Python's variables.
    create or replace macro main."#is_student_data_frame"(name) as false;
    create or replace macro intermediate.background_relation(name) as
        case when list_contains({{ format_string_list(fromjson(surveys)) }}, lower(name)) then 'background_' || replace(lower(name), '-', '_') else name end;
    create or replace macro intermediate.background_has_labels(name) as contains({{ quote_literal(labelled_variables) }}, '|' || lower(name) || '|');
    {% for qualified_name in list_background_macros() %}
        {% set schema_name, name = qualified_name.split('.') %}
        {{ record_ownership(schema_name, name, 'macro', 'Internal metadata for the table macros.', 'background') }}
    {% endfor %}
{% endmacro %}

{#
    Return a query for one string with an entry per column that holds a labelled variable:
    |<digest of the variable's name>=<survey>/<table suffix>:<variable number>:<school or student>:<text or number>
#}
{% macro select_label_locations() %}
    select concat('|', string_agg(distinct format(
        '|{}={}/{}:{}:{}:{}', left(md5(variable_key), 12), survey, table_suffix, variable_number,
        if(table_suffix ^@ 'school', 'school', 'student'), if(is_text, 'text', 'number')
    ), ''))
    from ({{ select_background_sources(this) }})
    where has_labels and table_suffix is not null
{% endmacro %}

{#
    Return a query with a row per variable and layout that stores it. `variables` has the columns of int_variables.
    table_suffix is null for the variables that are columns of int_students.
#}
{% macro select_background_sources(variables) %}
    select
        survey, variable, variable_number, kind || layer as table_suffix, layer, layout_key, position, missing_codes,
        missing_range::varchar[] as missing_range, merged_variables.is_text and not file_variables.is_text as needs_text_cast,
        variable_key, merged_variables.is_text, merged_variables.value_labels is not null as has_labels
    from {{ variables }} as merged_variables
    left join staging.stg_variables as file_variables using (survey, variable_key)
    left join (select distinct layout_key, layer from staging.stg_files) using (layout_key)
{% endmacro %}

{# Return the statements that create the background tables of `survey`. `sources` are its rows of select_background_sources. #}
{% macro create_background_tables(survey, sources) %}
    {% for table_suffix, table_sources in sources | selectattr('table_suffix') | groupby('table_suffix') %}
        {% set table_name = 'background/' ~ survey ~ '/' ~ table_suffix %}
        create table intermediate.{{ quote_identifier(table_name) }} as
        {% for layout_key, columns in table_sources | groupby('layout_key') %}
            select record_key
            {%- for column in columns | sort(attribute='variable_number') %},
                {%- set raw_column = 'v' ~ column.position %}
                {%- set valid_value %}
                    {#- IN is avoided because DuckDB plans a join for each long list, which takes minutes for hundreds of columns. #}
                    {%- if column.missing_codes or column.missing_range %} case
                        {%- for code in column.missing_codes or [] %} when {{ raw_column }} = '{{ code | replace("'", "''") }}' then null{% endfor %}
                        {%- if column.missing_range %} when {{ raw_column }} between '{{ column.missing_range | join("' and '") }}' then null{% endif %}
                        {{- ' else ' ~ raw_column }} end
                    {%- else %} {{ raw_column }}{% endif %}
                {%- endset %}
                {%- if column.needs_text_cast %} regexp_replace({{ valid_value }}::varchar, '\.0$', ''){% else %}{{ valid_value }}{% endif %} as v{{ column.variable_number }}
            {%- endfor %}
            from raw.wide_{{ layout_key }} semi join (from raw.files where layer = {{ columns[0].layer }}) using (file_key, country)
            {{ ';' if loop.last else 'union all by name' }}
        {% endfor %}
        {{ record_ownership('intermediate', table_name, 'table', 'Background variables of one kind of file and layer.', 'background') }}
    {% endfor %}
{% endmacro %}

{# Return the statements that create the view background_<survey>. `sources` is as for create_background_tables. #}
{% macro create_background_view(survey, sources) %}
    {% set view_name = 'background_' ~ survey | replace('-', '_') %}
    create or replace view main.{{ quote_identifier(view_name) }} as
    select
        {%- for variable_number, variable_sources in sources | groupby('variable_number') %}
            {%- set name = variable_sources[0].variable %}
            {%- set table_suffixes = variable_sources | map(attribute='table_suffix') | select | unique | sort(reverse=true) %}
            {% if table_suffixes -%}
                coalesce({% for table_suffix in table_suffixes %}{{ table_suffix }}.v{{ variable_number }}{{ ', ' if not loop.last }}{% endfor %})
            {%- else -%}
                students.{{ name }}
            {%- endif %} as "{{ name | replace('"', '""') }}"{{ ',' if not loop.last }}
        {%- endfor %}
    from intermediate.int_students as students
    {% for table_suffix in sources | map(attribute='table_suffix') | select | unique | sort %}
        left join intermediate.{{ quote_identifier('background/' ~ survey ~ '/' ~ table_suffix) }} as {{ table_suffix }}
            on {{ table_suffix }}.record_key = students.{{ 'school_key' if table_suffix.startswith('school') else 'student_key' }}
    {% endfor %}
    where students.survey = {{ quote_literal(survey) }};
    {{ record_ownership(
        'main', view_name, 'view',
        'One row per student, with every student, home and school variable. Missing codes are null; the view variables has the labels.',
        'background'
    ) }}
{% endmacro %}
