"""Reports the columns that resemble items or plausible values but were not loaded as such."""

from collections.abc import Iterator

from loaders.checks.finding import CheckContext, Finding, Severity
from loaders.formatting import format_truncated_list


def check_columns(context: CheckContext) -> Iterator[Finding]:
    """Yield a warning for each reason in raw.columns that is flagged for reporting."""
    for used_as, reason, files, names in context.fetch_rows(
        """
        select used_as, reason, list(distinct file_name order by file_name), list(distinct variable order by variable)
        from raw.columns where survey = $survey and is_remarked group by all order by all
        """
    ):
        outcome = "kept as background" if used_as == "background" else "skipped"
        yield Finding(
            Severity.WARNING,
            f"{format_truncated_list(files, 2)}: {len(names):,} column(s) are {outcome}, being {reason}: {format_truncated_list(names)}.",
        )
