"""Migrates `raw` from an earlier format version to the current one."""

import duckdb

from loaders.checks import review_survey
from loaders.sex import NORMALIZED_SEX_SQL
from loaders.store.countries import update_countries
from loaders.store.schema import FORMAT_2_DDL
from loaders.store.surveys import get_survey_names

# Format 1 had one file per survey, kind and country, and one items table.
_FROM_FORMAT_1 = f"""
update raw.records set sex = {NORMALIZED_SEX_SQL} where sex <> {NORMALIZED_SEX_SQL};
alter table raw.files add column if not exists layer integer;
alter table raw.files add column if not exists sample varchar;
alter table raw.files add column if not exists remark varchar;
update raw.files set layer = 1;
alter table raw.variables add column if not exists name_in_file varchar;
update raw.variables set name_in_file = variable where name_in_file is null;
alter table raw.items add column if not exists written_codes varchar[];
alter table raw.items add column if not exists is_linking boolean;
alter table raw.items add column if not exists file_key integer;
update raw.items set is_linking = false, file_key = 0;
{FORMAT_2_DDL};
insert into raw.columns
select survey, file_key, min(file_name), null, null, 'unknown', 'format 1 kept no account of columns; load the file again for one', false
from raw.files group by survey, file_key;
"""


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    """Migrate the warehouse of `connection`, which is open for writing.

    Each step is idempotent and the version is set last, so the next call completes an interrupted migration.
    """
    connection.execute(_FROM_FORMAT_1)
    for survey in get_survey_names(connection):
        update_countries(connection, survey)
        review_survey(connection, survey)
    connection.execute("update raw.format set version = 2")
