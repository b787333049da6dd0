"""Writes a report, and operates its page in Chromium."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from tests.cli_runner import run_cli


@cache
def write_report_file(db, *options):
    """Return the path of the report that `ilsa report` writes with `options`. It is written once per process."""
    path = Path(mkdtemp(dir=db.parent.parent)) / "report.html"
    run_cli(db, "report", "--out", path, *options)
    return path


@contextmanager
def open_report(browser, path, fragment="", width=1440, **context_options):
    """Yield the rendered page in an offline browser context, and fail on any console error or network request.

    Args:
        browser: Playwright's browser.
        path: The report.
        fragment: The part of the URL after #.
        width: The width of the viewport, in pixels.
        context_options: Further options of `browser.new_context`.
    """
    context = browser.new_context(offline=True, viewport={"width": width, "height": 900}, **context_options)
    page, errors = context.new_page(), []
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on(
        "request",
        lambda request: None if request.url.startswith(("file:", "blob:", "data:")) else errors.append(request.url),
    )
    try:
        page.goto(f"{path.as_uri()}#{fragment}")
        page.wait_for_selector("body[data-state=drawn]")
        yield page
    finally:
        context.close()
        assert errors == []


def select_options(page, **values):
    """Select the given value in each select control, whose id is the keyword."""
    for name, value in values.items():
        page.select_option(f"select#{name}", value)


def get_options(page, name):
    return page.eval_on_selector_all(f"select#{name} option", "options => options.map(option => option.value)")


def find_layout_faults(page):
    """Return the messages of layout_faults.js for the current state of `page`."""
    script = Path(__file__).with_name("layout_faults.js").read_text("utf-8")
    return page.evaluate(f"() => {{ {script}; return findLayoutFaults(); }}")


def download_figure(page, figure_id, button):
    """Click the button with the label `button` below a figure, and return Playwright's download."""
    with page.expect_download() as download:
        page.click(f"#figure-{figure_id} button:text('{button}')")
    return download.value


def get_figure_values(page, figure_id, **options):
    """Return the CSV download of a figure as a data frame. `options` are passed to `pd.read_csv`."""
    return pd.read_csv(download_figure(page, figure_id, "CSV").path(), encoding="utf-8-sig", **options)
