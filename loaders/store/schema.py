"""The DDL of the `raw` schema. models/staging/sources.yml describes the tables."""

FORMAT_VERSION = 2


def build_item_scope_condition(items: str, survey: str) -> str:
    """Return SQL that is true if a row of raw.items applies to a survey.

    A workbook is stored under its cycle, and also applies to that cycle's other samples, such as a bridge sample.

    Args:
        items: The alias of raw.items in the query.
        survey: An SQL expression for the survey's name.
    """
    return f"({survey} = {items}.survey or {items}.origin <> 'table' and starts_with({survey}, {items}.survey || '-'))"


# The query of the view raw.served_items.
_SERVED_ITEMS_QUERY = f"(select items.* replace (surveys.survey as survey) from raw.items join raw.surveys on {build_item_scope_condition('items', 'surveys.survey')})"

# The relations that format 2 added. The migration from format 1 also runs this.
FORMAT_2_DDL = f"""
create or replace view raw.served_items as from {_SERVED_ITEMS_QUERY};
create or replace table raw.findings (survey varchar, topic varchar, finding varchar, stops_builds boolean);
create or replace table raw.models (path varchar, content blob);
create or replace table raw.columns (
    survey varchar, file_key integer, file_name varchar, position integer, variable varchar, used_as varchar,
    reason varchar, is_remarked boolean
);
create or replace table raw.countries (survey varchar, country varchar, name varchar, is_oecd boolean);
create or replace table raw.strays (survey varchar, country varchar, record_key bigint)
"""

RAW_SCHEMA_DDL = f"""
create schema raw;
create table raw.format as select {FORMAT_VERSION} as version;
create table raw.settings as select '{{}}' as document;
create sequence raw.file_keys;
create sequence raw.code_keys;
create table raw.surveys (survey varchar, study varchar, year integer);
create table raw.files (
    file_key integer, survey varchar, kind varchar, country varchar, layout_key varchar, coding varchar,
    file_name varchar, n_rows integer, n_weights integer,
    design_digest varchar, values_digest varchar, responses_digest varchar, background_digest varchar,
    layer integer, sample varchar, remark varchar
);
create table raw.records (
    file_key integer, survey varchar, kind varchar, country varchar, row_number integer, record_key bigint,
    student_id varchar, school_id varchar, booklet varchar, mode varchar, science_form varchar, weight double,
    sex varchar, jk_zone double, jk_rep double, fay_weights double[], plausible_values double[], code_keys integer[]
);
create table raw.variables (
    layout_key varchar, position integer, variable varchar, is_text boolean, label varchar,
    value_labels map(varchar, varchar), missing_codes varchar[], missing_range double[], name_in_file varchar
);
create table raw.scales (
    layout_key varchar, domain varchar, publisher varchar, label varchar, first_position integer, n_draws integer
);
create table raw.item_columns (
    layout_key varchar, item_id varchar, domain varchar, label varchar, value_labels map(varchar, varchar)
);
create table raw.codes (code_key integer, layout_key varchar, item_id varchar, code varchar, status varchar);
create table raw.items (
    survey varchar, origin varchar, file_name varchar, item_id varchar, domain varchar, label varchar,
    max_score integer, difficulty double, steps double[], slope double, guessing double, scale_constant double,
    codes varchar[][], is_scaled boolean, categories map(varchar, varchar),
    written_codes varchar[], is_linking boolean, file_key integer
);
{FORMAT_2_DDL};
"""


def get_wide_table_name(layout_key: str) -> str:
    """Return the qualified name of the table with the background variables of the layout `layout_key`."""
    return f"raw.wide_{layout_key}"
