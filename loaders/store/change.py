"""The change that one load makes to `raw`. New files are stored first, and the replaced ones are deleted at the end."""

from dataclasses import dataclass

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_option, format_truncated_list
from loaders.store.countries import update_countries
from loaders.store.inventory import Inventory, describe_difference, read_inventory
from loaders.store.orphan_records import mark_orphan_records
from loaders.store.surveys import remove_files, remove_unused_layouts

_CREATE_REPLACED_TABLE = """
create or replace temp table replaced as
select old.* from raw.files as old semi join raw.files as new
    on (old.survey, old.kind, old.country) = (new.survey, new.kind, new.country)
    and old.file_key < $first_key and new.file_key >= $first_key and (old.file_name = new.file_name or $replace)
"""

# The number and countries of the students that the load adds or removes.
_STUDENT_CHANGES = """
select survey, existed_before, count(*), list(distinct country order by country) from (
    select any_value(survey) as survey, any_value(country) as country, bool_or(file_key < $first_key) as existed_before,
        bool_or(not is_replaced) as remains
    from raw.records left join (select file_key, country, true as has_replacement from replaced) using (file_key, country),
        (select coalesce(has_replacement, false) as is_replaced)
    where kind in ('responses', 'students') and list_contains($surveys::varchar[], survey)
    group by record_key
) where existed_before <> remains group by all order by all
"""

# The attributes that the remaining students would lose. New responses without the weights of the old ones may be a file
# of another kind, such as a second scorer's, so they must include all the students.
_LOST_ATTRIBUTES = """
with files as (
    select file_key, country, files.layout_key, replaced.file_name as replaced_name, replaced.n_weights > 0 and not exists (
        from raw.files as new where new.file_key >= $first_key and new.n_weights > 0
            and (new.survey, new.kind, new.country) = (files.survey, files.kind, files.country)
    ) as loses_weights
    from raw.files left join replaced using (file_key, country)
    where (files.survey, country) in (select survey, country from replaced) and files.kind in ('responses', 'students')
),
records as not materialized (from raw.records join files using (file_key, country)),
attributes as (
    select record_key, replaced_name, null as domain, unnest([
        case when weight is not null then 'weights' end,
        case when school_id is not null then 'school ids' end,
        case when fay_weights[1] is not null or jk_zone is not null then 'replicates' end,
        case when len(code_keys) > 0 and (replaced_name is null or loses_weights) then 'responses' end
    ]) as attribute from records
    union all
    select record_key, replaced_name, domain, 'plausible values' from records join raw.scales using (layout_key)
    where plausible_values[first_position] is not null
),
lost as (
    select record_key, attribute, min(replaced_name) as file from attributes where attribute is not null
    group by record_key, attribute, domain having count(replaced_name) = count(*)
)
select file, count(distinct record_key), list(distinct attribute order by attribute desc), min(student_id || ' of ' || country)
from lost join records using (record_key) where replaced_name is null group by file order by file limit 1
"""

# The students or schools of a replaced file that no file of its kind in this load has.
_REMOVED_RECORDS = """
select file_name, records.kind, count(*), min(coalesce(student_id, school_id) || ' of ' || country)
from raw.records join replaced using (file_key, country)
anti join (select kind, record_key from raw.records where file_key >= $first_key) as new
    on (new.kind, new.record_key) = (records.kind, records.record_key)
group by all order by all limit 1
"""

# The files of students whose ids are row numbers. Format 1 did not record its columns, and required ids.
FILES_WITHOUT_IDS = """
select file_key from raw.columns semi join (from raw.files where kind <> 'school') using (file_key)
where variable is not null group by file_key having not bool_or(used_as = 'student_id')
"""
# Without ids, only equal content shows that two files have the same students.
_UNMATCHED_VERSIONS = f"""
select file_name from replaced as old join raw.files as new using (survey, kind, country, file_name)
where new.file_key >= $first_key and (old.file_key in ({FILES_WITHOUT_IDS}) or new.file_key in ({FILES_WITHOUT_IDS}))
    and (old.design_digest, old.values_digest, old.responses_digest, old.background_digest)
        is distinct from (new.design_digest, new.values_digest, new.responses_digest, new.background_digest)
order by all limit 1
"""


def format_replace_hint() -> str:
    """Return the remedy for a file that would remove data by replacing an earlier file of the same name."""
    return f"To add to the stored data, rename the file. To replace it anyway, add {format_option('replace', True)}."


@dataclass(frozen=True)
class StoredFile:
    """The summary of a file that the current load has stored. A file of items has no rows and no countries."""

    name: str
    survey: str
    kind: str
    countries: list[str]
    row_count: int
    item_count: int
    excluded_row_count: int = 0  # rows that do not belong to the survey


class Change:
    """The state of one load: its stored files, its warnings, and the inventory before it.

    Args:
        connection: The warehouse, open for writing.
        replace: If True, a file replaces all files of its kind for its countries, and not only those of the same name.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, replace: bool) -> None:
        self.connection, self.replace = connection, replace
        self.first_key = self.allocate_file_key()  # this load's files have higher keys, all others lower ones
        self.stored_files: list[StoredFile] = []
        self.warnings: list[str] = []
        self._initial_inventory = read_inventory(connection)

    def allocate_file_key(self) -> int:
        """Return a file key that is higher than all earlier ones."""
        return int(self.connection.execute("select nextval('raw.file_keys')").fetchall()[0][0])

    def finish(self) -> list[str]:
        """Delete the replaced files, and return the lines that describe what was added, changed and removed.

        Raises:
            Refusal: Without `replace`, a new version of a file would remove records, design data or item parameters.
        """
        connection, parameters = self.connection, {"first_key": self.first_key}
        surveys = sorted({file.survey for file in self.stored_files if file.row_count})
        connection.execute(_CREATE_REPLACED_TABLE, parameters | {"replace": self.replace})
        if not self.replace and connection.execute("from replaced limit 1").fetchall():
            self._require_retained_attributes()
            self._require_retained_records()
        students = connection.execute(_STUDENT_CHANGES, parameters | {"surveys": surveys}).fetchall()
        remove_files(connection, "(file_key, country) in (select file_key, country from replaced)", [])
        for survey in surveys:
            remove_unused_layouts(connection, survey)
            mark_orphan_records(connection, survey)
            update_countries(connection, survey)
        self._assign_layers()
        after = read_inventory(connection)
        if not self.replace:
            self._require_retained_parameters(after)
        return describe_difference(self._initial_inventory, after, students) or [
            "Nothing was added, changed or removed."
        ]

    def _require_retained_attributes(self) -> None:
        for file, count, attributes, example in self.connection.execute(
            _LOST_ATTRIBUTES, {"first_key": self.first_key}
        ).fetchall():
            raise Refusal(
                f"{file}: this would replace the earlier file of that name, and leave {count:,} student(s), such as "
                f"{example}, without their {' and '.join(attributes)}. {format_replace_hint()}"
            )

    def _require_retained_records(self) -> None:
        parameters = {"first_key": self.first_key}
        for file_name, kind, count, example in self.connection.execute(_REMOVED_RECORDS, parameters).fetchall():
            raise Refusal(
                f"{file_name}: this would replace the earlier file of that name, and remove its rows of {count:,} "
                f"{'school' if kind == 'school' else 'student'}(s), such as {example}. {format_replace_hint()}"
            )
        for (file_name,) in self.connection.execute(_UNMATCHED_VERSIONS, parameters).fetchall():
            raise Refusal(
                f"{file_name}: this would replace the earlier file of that name, and without student ids it is not "
                f"known whether both have the same students. To replace it, add {format_option('replace', True)}."
            )

    def _require_retained_parameters(self, after: Inventory) -> None:
        for survey, before in self._initial_inventory.items():
            current = after[survey]
            if lost_items := sorted(
                before["parameters"].keys() - current["parameters"].keys() & current["items"].keys()
            ):
                files = format_truncated_list(file.name for file in self.stored_files if not file.row_count)
                raise Refusal(
                    f"{files}: this would replace the earlier file of that name, and leave {format_truncated_list(lost_items)} of {survey} "
                    f"without their parameters. {format_replace_hint()}"
                )

    def _assign_layers(self) -> None:
        """Assign different layers to files of one kind that share a student, so a layer has one row per student."""
        self.connection.execute(
            "update raw.files set layer = 1 where layer is null and (survey, kind, country) in "
            "(select survey, kind, country from raw.files group by all having count(*) = 1)"
        )
        for (file_key,) in self.connection.execute(
            "select distinct file_key from raw.files where layer is null order by file_key"
        ).fetchall():
            self.connection.execute(
                """
                update raw.files set layer = (
                    with used_layers as (
                        select distinct layer from raw.records as new
                        join raw.records as other using (record_key, kind, country)
                        join raw.files as others on others.file_key = other.file_key and others.country = new.country
                        where new.file_key = $file and layer is not null
                    )
                    select min(free) from (select 1 as free union select layer + 1 from used_layers) where free not in (from used_layers)
                )
                where file_key = $file and layer is null
                """,
                {"file": file_key},
            )
