"""Resolves blank responses in files that lost their missing codes when R or pandas saved them.

In such a file an omitted item cannot be distinguished from one that was not administered.
"""

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_option
from loaders.official.official_file import OfficialFile
from loaders.store.codes import BLANK, CodeBook

# The blank responses to the items of each student's booklet. An item belongs to a booklet in a country if a quarter of
# the booklet's students answered it. Only students with at least one answer in the domain are counted.
_CREATE_BLANKS_TABLE = """
create or replace temp table blanks as
with codes as (
    select code_key, item_id, domain from raw.codes join raw.item_columns using (layout_key, item_id)
    where layout_key = $layout
),
answers as not materialized (
    select record_key, code_key, item_id, hash(country, domain, booklet, mode, if(domain = 'science', science_form, null)) as form
    from (select * exclude (code_keys), unnest(code_keys) as code_key from raw.records where file_key = $file and booklet is not null)
    join codes using (code_key)
),
students as (select record_key, form, list(item_id) as answered from answers group by all),
forms as (
    select form, list(item_id) as items
    from (select form, item_id, count(*) as n_answers from answers group by all)
    join (select form, count(*) as n_students from students group by form) using (form)
    where 4 * n_answers >= n_students group by form
)
select record_key, unnest(list_filter(items, lambda item: not list_contains(answered, item))) as item_id
from students join forms using (form)
"""
_NO_NOT_REACHED_WARNING = "no response has the code for not reached. If R or pandas saved the file again, such items count as not administered"


def resolve_blank_responses(
    connection: duckdb.DuckDBPyConnection,
    official_file: OfficialFile,
    blank: str | None,
    file_key: int,
    code_book: CodeBook,
) -> str | None:
    """Apply --blank to the stored records of a file that has lost its missing codes.

    Args:
        connection: The warehouse, open for writing.
        official_file: The file.
        blank: omitted, not-administered, or None if the option was not given.
        file_key: The key of the file's records.
        code_book: The code book with which they were encoded.

    Returns:
        A warning that is stored with the file, or None.

    Raises:
        Refusal: The file needs `blank`, or `blank` is omitted and the test is adaptive.
    """
    layout, file_name = code_book.layout, official_file.source.name
    if layout.coding == "points" or not layout.items:
        return None  # in the scored files of PISA 2006 to 2012, omitted is 0 already
    if "omitted" in code_book.statuses_seen:
        return None
    if not official_file.has_omitted_code:
        return None if "not_reached" in code_book.statuses_seen else _NO_NOT_REACHED_WARNING
    connection.execute(_CREATE_BLANKS_TABLE, {"layout": layout.key, "file": file_key})
    [(blank_count, items)] = connection.execute("select count(*), list(distinct item_id) from blanks").fetchall()
    if not blank_count:
        return None
    if blank == "not-administered":
        return (
            "its missing codes are lost, and by --blank its blanks are read as not administered. Omitted answers do not "
            "count as wrong, so scores on open items are too high"
        )
    if not blank:
        raise Refusal(
            f"{file_name}: it has lost its missing codes, as when R or pandas saves it again. No item holds a code for an "
            f"omitted answer, yet {blank_count:,} cells are blank on items of the student's booklet. Load the original, "
            f"or specify how to read those blanks: {format_option('blank', 'omitted')} or "
            f"{format_option('blank', 'not-administered')}."
        )
    if not official_file.has_fixed_booklets:
        raise Refusal(
            f"{file_name}: this test is adaptive, so a booklet does not say which blanks are omitted answers. "
            f"Load the original, or use {format_option('blank', 'not-administered')}."
        )
    code_book.add([(item, BLANK) for item in sorted(items)])
    connection.execute(
        """
        update raw.records set code_keys = code_keys || added
        from (
            select record_key, list_sort(list(code_key)) as added from blanks join raw.codes using (item_id)
            where layout_key = $layout and code = $blank group by record_key
        ) as added_codes
        where file_key = $file and records.record_key = added_codes.record_key
        """,
        {"layout": layout.key, "blank": BLANK, "file": file_key},
    )
    return (
        "its missing codes are lost, and by --blank the blanks in a booklet are read as omitted, items not reached too"
    )
