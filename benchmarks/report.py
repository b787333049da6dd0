"""Measures the report of 90 simulated countries in four cycles: its size, and the time from a selection to the repaint."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.timing import BENCHMARK_DIRECTORY, WORK_DIRECTORY, create_empty_directory, print_result, run_ilsa
from warehouse.load_pipeline import load
from warehouse.simulation.design import CATEGORIZATIONS, Design, Effect
from warehouse.simulation.tables import write_tables

YEARS = (2006, 2009, 2012, 2015)
TIME_SELECTION_SCRIPT = """async ([id, offset]) => {
    const [select, start] = [document.getElementById(id), performance.now()];
    select.selectedIndex = (select.selectedIndex + offset) % select.length;
    select.dispatchEvent(new Event("change", { bubbles: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (performance.now() - start) / 1000;
}"""


def build_four_cycles():
    """Return a built warehouse with the item count of current PISA, and real country names for realistic label lengths."""
    db = WORK_DIRECTORY / "report" / "ilsa.duckdb"
    if not db.exists():
        directory, random = create_empty_directory("report"), np.random.default_rng(1)
        codes = pd.read_csv(BENCHMARK_DIRECTORY.parent / "seeds/country_codes.csv").drop_duplicates("name")
        means = dict(
            zip(codes.country.drop_duplicates().sample(90, random_state=1), random.normal(0, 0.6, 90), strict=True)
        )
        effects = [
            Effect(country, name, category, random.normal(0, 0.12))
            for country in means
            for name, categories in CATEGORIZATIONS.items()
            for category in categories
        ]
        design = Design(means, 600, ("math", "reading", "science"), 182, has_word_count=True, effects=effects)
        for year in YEARS:
            cycle = replace(
                design, seed=year, countries={code: mean + random.normal(0, 0.1) for code, mean in means.items()}
            )
            load(db, write_tables(cycle, directory / str(year), f"pisa{year}-simulated"))
        (directory / "settings.yml").write_text("profiles: {cuts: {word_count: [50, 100]}}")
        run_ilsa(db, "load", directory / "settings.yml")
    run_ilsa(db, "build")
    return db


def main():
    db = build_four_cycles()
    path = db.with_name("report.html")
    report_run = run_ilsa(db, "report", "--out", path)
    print_result(
        "`ilsa report`, 90 countries in four cycles", report_run.seconds, note=f"{path.stat().st_size / 1e6:.1f} MB"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in (1440, 390):
            page = browser.new_page(viewport={"width": width, "height": 900})
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-state=drawn]")
            print_result(f"Opening it, {width} pixels wide", page.evaluate("performance.now() / 1000"))
            for name in ("country", "domain", "survey", "estimate"):
                seconds = [page.evaluate(TIME_SELECTION_SCRIPT, [name, 7]) for _ in range(9)]
                print_result(
                    f"A new {name}, the median of nine", np.median(seconds), note=f"at most {max(seconds):.2f} s"
                )
