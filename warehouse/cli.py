"""The `ilsa` command: the options and help texts for the functions in commands.py."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import duckdb
import typer
from typer import Argument, Option

from loaders.errors import Refusal
from loaders.formatting import use_interface
from udfs import __version__
from warehouse import commands
from warehouse.build_system.areas import TARGETS
from warehouse.connection import connect_with_udfs
from warehouse.console import log_to_console
from warehouse.failure import Failure
from warehouse.status_text import get_staleness_warning

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

DEFAULT_DB = Path("ilsa.duckdb")
DbOption = Annotated[Path, Option("--db", envvar="ILSA_DB", metavar="FILE", help="Path of the warehouse.")]
ReplaceOption = Annotated[
    bool, Option("--replace", help="Also overwrite output that ilsa did not write, or that was modified since.")
]
TrustModelsOption = Annotated[
    bool, Option("--trust-models", help="Allow the dbt models stored in the warehouse to run.")
]

BuildTarget = StrEnum("BuildTarget", TARGETS)  # type: ignore[misc]


class BlankStatus(StrEnum):
    omitted = "omitted"
    not_administered = "not-administered"


class FileFormat(StrEnum):
    parquet = "parquet"
    csv = "csv"


class OutputFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    paper = "paper"


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(__version__)
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Analyse PISA, TIMSS and PIRLS in a DuckDB warehouse: load, build, then query. For an example, run `ilsa demo`."""


@app.command()
def load(
    paths: Annotated[
        list[Path] | None, Argument(help="Official files, directories or zip archives, or a settings.yml.")
    ] = None,
    survey: Annotated[str | None, Option(metavar="NAME", help="Name of the survey, such as pisa2012.")] = None,
    responses: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Table with a row per student and a column per item.")
    ] = None,
    items: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Table with a row per item, or an IEA item workbook.")
    ] = None,
    students: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Table of background variables, plausible values and replicate weights."),
    ] = None,
    omitted: Annotated[
        list[str] | None, Option(metavar="CODES", help="Codes of omitted responses, such as 8,9.")
    ] = None,
    not_reached: Annotated[
        list[str] | None, Option(metavar="CODES", help="Codes of items that were not reached.")
    ] = None,
    not_administered: Annotated[
        list[str] | None, Option(metavar="CODES", help="Codes that are equivalent to an empty cell.")
    ] = None,
    countries: Annotated[list[str] | None, Option(metavar="A,B", help="Load only these countries.")] = None,
    blank: Annotated[
        BlankStatus | None, Option(help="Meaning of blank responses in official files that lost their missing codes.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Column that has a role, such as weight=stu_wgt or weight=none."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="[COLUMN=]CODES", help="Missing codes of all background variables or of one column, or `none`."),
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Encoding of text files, such as cp1254.")] = None,
    replace: Annotated[
        bool,
        Option(
            "--replace", help="Replace all data that earlier files of the same kind supplied for the same countries."
        ),
    ] = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Load survey files or settings. If any file is invalid, nothing is loaded.

    A file is added to the loaded data, or replaces the loaded file of the same name. --responses, --items and
    --students can be repeated.

    \b
    Examples:
      ilsa load downloads/ --countries DEU,TUR
      ilsa load --survey pisa2012 --responses responses.csv --items items.csv --not-reached 8
      ilsa load settings.yml
    """
    commands.load(
        *paths or [], survey=survey, responses=responses, items=items, students=students, omitted=omitted,
        not_reached=not_reached, not_administered=not_administered, countries=countries, blank=blank, column=column,
        missing=missing, encoding=encoding, replace=replace, db=db,
    )  # fmt: skip


@app.command()
def build(
    select: Annotated[
        BuildTarget | None, Option(help="Build only this target. Targets that were built before are updated too.")
    ] = None,
    full_refresh: Annotated[bool, Option("--full-refresh", help="Recompute results that are up to date, too.")] = False,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS", envvar="ILSA_SCHEDULER", help="Address of a Dask scheduler that runs the model fits."
        ),
    ] = None,
    models: Annotated[
        Path | None,
        Option(metavar="DIRECTORY", envvar="ILSA_MODELS", help="Directory of your dbt models, to store and build."),
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Drop your tables, views and macros whose names conflict with packaged ones.")
    ] = False,
    trust_models: TrustModelsOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Compute the stale results, test them, and publish them.

    \b
    Examples:
      ilsa build
      ilsa build --select profiles
    """
    commands.build(
        select=select,
        full_refresh=full_refresh,
        scheduler=scheduler,
        models=models,
        replace=replace,
        trust_models=trust_models,
        db=db,
    )


@app.command()
def sql(
    query: Annotated[
        str | None, Argument(help="SQL query. Default: read standard input, or start a prompt on a terminal.")
    ] = None,
    output_format: Annotated[
        OutputFormat,
        Option(
            "--format",
            help="Output format. `table` rounds numbers and shows up to 1,000 rows; `paper` has a row per country.",
        ),
    ] = OutputFormat.table,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the result to an .xlsx, .csv or .parquet file.")
    ] = None,
    replace: ReplaceOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Run a query, with the statistical functions registered.

    \b
    Examples:
      ilsa sql "from excess_percentages where domain = 'math' order by abs(ep) desc"
      ilsa sql --format paper "from means('pisa2012', ['math'], group_by := ['sex']) where statistic = 'mean'"
      ilsa sql --out levels.xlsx "from levels('pisa2012', ['reading'])"
    """
    from warehouse.query import print_query, read_query, save_query

    connection = connect_with_udfs(db.expanduser())
    if warning := get_staleness_warning(connection):
        print(warning, file=sys.stderr)
    if out:
        save_query(connection, read_query(query), output_format, out.expanduser(), replace)
        print(f"Wrote {out}.", file=sys.stderr)
    elif query is None and sys.stdin.isatty():
        from warehouse.prompt import run_prompt

        run_prompt(connection, output_format)
    else:
        print_query(connection, read_query(query), output_format)


@app.command()
def status(db: DbOption = DEFAULT_DB) -> None:
    """Show loaded files, build states, and what was excluded and why.

    \b
    Example:
      ilsa status --db pisa.duckdb
    """
    print(commands.status(db=db))


@app.command()
def report(
    out: Annotated[Path, Option(metavar="FILE", help="HTML file to write.")] = Path("report.html"),
    country: Annotated[
        str | None, Option(metavar="CODE", help="Code or name of the country that is selected initially.")
    ] = None,
    replace: ReplaceOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Write the results as a self-contained HTML report. It contains no student-level data.

    \b
    Example:
      ilsa report --country TUR --out turkey.html
    """
    commands.report(out, country=country, replace=replace, db=db)


@app.command(context_settings={"allow_extra_args": True})
def export(
    context: typer.Context,
    target: Annotated[str, Argument(help="Directory, .xlsx file or postgresql:// URL.")],
    views: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Views to export. Default: all that are known to contain only aggregates."),
    ] = None,
    file_format: Annotated[
        FileFormat, Option("--format", help="File format, if TARGET is a directory.")
    ] = FileFormat.parquet,
    schema: Annotated[str, Option(metavar="NAME", help="Schema, if TARGET is a PostgreSQL database.")] = "public",
    students: Annotated[
        bool, Option("--students", help="Include student-level rows, and statistics based on fewer than 5 students.")
    ] = False,
    replace: ReplaceOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Export views to files, an Excel workbook or a PostgreSQL database.

    \b
    Examples:
      ilsa export results --format csv
      ilsa export results.xlsx --views achievement,excess_percentages
      ilsa export postgresql://ilsa@localhost/reports
    """
    if context.args:  # Typer's own message would echo the extra arguments, which may contain a password
        raise Refusal(f"`ilsa export` takes one target; got {len(context.args) + 1}. Quote a URL that contains spaces.")
    commands.export(target, views=views, format=file_format, schema=schema, students=students, replace=replace, db=db)


@app.command()
def drop(
    survey: Annotated[str, Argument(help="Name of the survey.")],
    trust_models: TrustModelsOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Erase a survey and its results, and rebuild the warehouse.

    \b
    Example:
      ilsa drop pisa2009
    """
    commands.drop(survey, trust_models=trust_models, db=db)


@app.command(context_settings={"ignore_unknown_options": True})
def dbt(
    arguments: Annotated[list[str], Argument(help="Arguments to pass to dbt.")],
    trust_models: TrustModelsOption = False,
    db: DbOption = DEFAULT_DB,
) -> None:
    """Run a dbt command on the packaged project. Its changes are published if it succeeds.

    \b
    Examples:
      ilsa dbt test
      ilsa dbt docs generate --static
    """
    from warehouse.build_system.builds import run_dbt_command
    from warehouse.build_system.dbt_runner import DbtCommandError

    try:
        with log_to_console(), commands.translate_errors():
            run_dbt_command(db, arguments, trust_models)
    except DbtCommandError as error:
        raise typer.Exit(2 if error.args[0] == 2 else 1) from None


@app.command()
def demo(replace: ReplaceOption = False, trust_models: TrustModelsOption = False, db: DbOption = DEFAULT_DB) -> None:
    """Simulate, load and build three surveys.

    Print the simulated effects beside their estimates, and write report.html.

    \b
    Example:
      ilsa demo --db demo.duckdb
    """
    from warehouse.demo import run_demo

    with log_to_console(), commands.translate_errors():
        run_demo(db, replace, trust_models)


@use_interface("cli")
def main() -> None:
    """Run the command in `sys.argv`. The exit status is 2 for invalid input and 1 for other errors."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's encoding may lack box-drawing or label characters
    try:
        # On Windows, Typer expands wildcards and variables in arguments, which would change a query with '%temp%'.
        app(prog_name="ilsa", windows_expand_args=sys.argv[1:2] != ["sql"])
    except (Refusal, Failure, OSError, MemoryError, duckdb.Error) as error:
        print(str(error) or "Out of memory.", file=sys.stderr)
        sys.exit(2 if isinstance(error, Refusal) else 1)
