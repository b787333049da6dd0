"""The interactive prompt of `ilsa sql`."""

import sys

import duckdb
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.filters import Condition

from loaders.errors import Refusal
from warehouse.query import print_query

_COMPLETIONS_QUERY = """
select unnest([table_name, column_name]) from duckdb_columns() where schema_name = 'main' and not internal
union select function_name from duckdb_functions()
where function_type = 'table_macro' and schema_name = 'main' and not internal order by 1
"""
_EXIT_COMMANDS = ("exit", "quit", ".exit", ".quit", "\\q")


def run_prompt(connection: duckdb.DuckDBPyConnection, output_format: str) -> None:
    """Read queries from the terminal and print their results in `output_format`, until EOF or an exit command."""
    completer = WordCompleter([name for (name,) in connection.execute(_COMPLETIONS_QUERY).fetchall()], ignore_case=True)
    session: PromptSession[str] = PromptSession("ilsa> ", completer=completer, complete_while_typing=False)

    @Condition
    def is_statement_incomplete() -> bool:
        text = session.default_buffer.text.strip()
        return bool(text) and not text.endswith(";") and text not in _EXIT_COMMANDS

    print(
        "End a query with ; and exit with Ctrl-D. Tab completes names, and `show tables;` lists the views.",
        file=sys.stderr,
    )
    while True:
        try:
            text = session.prompt(multiline=is_statement_incomplete).strip()
            if text.rstrip(";") in _EXIT_COMMANDS:
                return
            if text:
                print_query(connection, text, output_format)
        except EOFError:
            return
        except KeyboardInterrupt:
            continue
        except (Refusal, duckdb.Error) as error:
            print(error, file=sys.stderr)
