"""Checks of a whole survey, which run after all files of a load are stored.

Findings are stored in raw.findings, so their text must not depend on the interface. Only errors use `format_option`,
because a load never stores them.
"""

from collections.abc import Iterator
from contextvars import Context

import duckdb

from loaders.checks.agreement import check_agreement
from loaders.checks.columns import check_columns
from loaders.checks.countries import check_countries
from loaders.checks.finding import CheckContext, Finding, Severity
from loaders.checks.items import check_items, require_consistent_items
from loaders.checks.keys import check_keys
from loaders.checks.labels import check_labels
from loaders.checks.roles import check_numbered_rows
from loaders.checks.scores import check_scores
from loaders.checks.students import check_students
from loaders.checks.variables import check_variables
from loaders.errors import Refusal
from loaders.store.change import Change
from loaders.store.sql import insert_rows
from loaders.store.surveys import get_survey_names

_CHECKS = {
    "items": (check_items, check_keys, check_scores),
    "students": (
        check_numbered_rows,
        check_countries,
        check_agreement,
        check_students,
        check_labels,
        check_variables,
        check_columns,
    ),
}


def check_change(change: Change) -> Iterator[str]:
    """Run the checks on each survey that a load affects, and store the findings in raw.findings.

    Args:
        change: The load, after `Change.finish`.

    Returns:
        A line for each finding that is new or that prevents builds.

    Raises:
        Refusal: A finding has the severity ERROR.
    """
    connection = change.connection
    require_consistent_items(connection)
    previous_findings = {finding for (finding,) in connection.execute("select finding from raw.findings").fetchall()}
    for survey in get_survey_names(connection):
        files = [file for file in change.stored_files if f"{survey}-".startswith(f"{file.survey}-")]
        topics = list(_CHECKS) if any(file.row_count and file.survey == survey for file in files) else ["items"]
        context = CheckContext(connection, survey, change.first_key)
        for topic in topics if files else []:
            findings = []
            for finding in _run_topic_checks(context, topic):
                if finding.severity is Severity.ERROR:
                    raise Refusal(finding.text)
                findings.append(finding)
            _store_findings(connection, survey, topic, findings)
            for finding in findings:
                if finding.severity is Severity.INCOMPLETE:
                    yield f"{survey} cannot be built yet. {finding.text}"
                elif finding.text not in previous_findings:
                    yield finding.text


def review_survey(connection: duckdb.DuckDBPyConnection, survey: str) -> None:
    """Check a survey that was migrated from an earlier format, and store all findings, errors too, as warnings.

    Args:
        connection: The warehouse, open for writing.
        survey: The survey's name.
    """
    for topic in _CHECKS:
        # An empty `contextvars` context has no interface, so the stored text is the same from the CLI and from Python.
        findings: list[Finding] = Context().run(list, _run_topic_checks(CheckContext(connection, survey, 0), topic))
        _store_findings(connection, survey, topic, [Finding(Severity.WARNING, finding.text) for finding in findings])


def _run_topic_checks(context: CheckContext, topic: str) -> Iterator[Finding]:
    return (finding for check in _CHECKS[topic] for finding in check(context))


def _store_findings(connection: duckdb.DuckDBPyConnection, survey: str, topic: str, findings: list[Finding]) -> None:
    """Replace the stored findings of `survey` on `topic`."""
    connection.execute("delete from raw.findings where survey = ? and topic = ?", [survey, topic])
    rows = [(survey, topic, finding.text, finding.severity is Severity.INCOMPLETE) for finding in findings]
    insert_rows(connection, "raw.findings", dict.fromkeys(rows))
