"""`ilsa demo` recovers its simulated effects, and does not modify a user's warehouse."""

from tests.cli_runner import query, run_cli
from tests.report_driver import find_layout_faults, get_figure_values, get_options, open_report, select_options


def test_the_demo_recovers_the_simulated_effects_and_writes_a_report(browser, tmp_path):
    db = tmp_path / "demo.duckdb"
    effect_lines = [
        line
        for line in run_cli(db, "demo").stdout.splitlines()
        if "-simulated" in line and "│" in line and " S" in line
    ]
    assert len(effect_lines) == 10
    assert all("true" in line for line in effect_lines)
    assert list(query(db, "from scaling_fit order by bic").n_dimensions) == [8, 3, 1]
    for width in (1440, 390):
        with open_report(browser, tmp_path / "report.html", "survey=pisa2003-simulated", width) as page:
            assert page.locator("#figure-map circle").count() == 41
            assert sorted(page.locator("#figure-map text").all_text_contents()[:41]) == get_options(page, "country")
            assert find_layout_faults(page) == []
            word_count_labels = get_figure_values(page, "excess-percentages").Items.str.removeprefix("word count: ")[
                12:15
            ]
            assert list(word_count_labels) == ["up to 50", "over 50 up to 100", "over 100"]
            with page.expect_download() as download:
                page.click("#figure-map button:text('SVG')")
            assert "Simulated data" in download.value.path().read_text("utf-8")
            select_options(page, survey="timss-pirls2011-simulated", domain="reading")
            assert "High benchmark (from 550): In a story" in page.inner_text("#figure-levels")
            assert find_layout_faults(page) == []


def test_the_demo_rejects_a_warehouse_with_other_surveys(small_copy):
    assert "contains other surveys (first)" in run_cli(small_copy, "demo", status=2).stderr
