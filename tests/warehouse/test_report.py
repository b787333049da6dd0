import base64
import gzip
import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from tests.cli_runner import query, run_cli
from tests.report_driver import (
    download_figure,
    find_layout_faults,
    get_figure_values,
    get_options,
    open_report,
    select_options,
    write_report_file,
)
from tests.warehouse.conftest import UNSAFE_TEXT

FIGURE_IDS = {
    "means", "ranks", "levels", "patterns", "means-by-sex", "means-by-quarter", "gap-by-sex", "gap-by-quarter",
    "country-eps", "items", "excess-percentages", "ranked", "map", "neighbours", "inclusion", "criteria", "ratios",
    "agreement", "quality", "by-sex", *(f"profiles-{method}" for method in ("lpa", "ward", "kmeans", "fuzzy", "benchmark")),
}  # fmt: skip
CANADA_FRAGMENT = "survey=pisa2009&domain=math&country=CAN"


def get_selection(page):
    return page.eval_on_selector_all("#choices select", "selects => selects.map(select => select.value)")


def get_top_position(page, selector):
    return page.locator(selector).bounding_box()["y"]


def format_fixed(values, digits):
    return [f"{value:z.{digits}f}" for value in values]


def test_every_figure_has_a_table_and_user_text_is_escaped(browser, small_warehouse):
    with open_report(browser, write_report_file(small_warehouse), width=390, permissions=["clipboard-read"]) as page:
        assert (
            set(page.eval_on_selector_all("figure", "figures => figures.map(figure => figure.id.slice(7))"))
            >= FIGURE_IDS
        )
        page.eval_on_selector_all("button:text('Values')", "buttons => buttons.forEach(button => button.click())")
        assert all(
            page.eval_on_selector_all(
                "figure", "figures => figures.map(figure => figure.querySelector('tbody td.number') !== null)"
            )
        )
        category = next(name for name in get_options(page, "category") if name.startswith(UNSAFE_TEXT))
        select_options(page, category=category)
        assert page.inner_text("#figure-items h3") == f"The items behind {category}"
        assert page.inner_text("#figure-items tbody td") == UNSAFE_TEXT
        assert set(get_figure_values(page, "items").Label) == {f"'{UNSAFE_TEXT}"}
        assert category in "".join(ElementTree.parse(download_figure(page, "items", "SVG").path()).getroot().itertext())
        page.click("#figure-items button:text('Copy')")
        heading, first, *_ = page.evaluate("navigator.clipboard.readText()").splitlines()
        assert heading.split("\t")[:4] == ["Item", "Label", "Points", "Standard error"]
        assert first.split("\t")[1].startswith("\"'=1+1")
        assert find_layout_faults(page) == []


def test_displayed_values_equal_the_views_rounded_once(browser, real_warehouse):
    with open_report(browser, write_report_file(real_warehouse), "survey=pisa2012&country=DEU") as page:
        assert "17.7% (1.03) are below level 2" in page.inner_text("#summary")
        assert "17.7 (1.03)" in page.locator("#figure-levels text").all_text_contents()
        assert "a continuum, not types" in page.inner_text("#summary")
        assert get_figure_values(page, "patterns").Students.min() >= 30
        select_options(page, survey="pisa2009", country="CAN")
        expected = query(
            real_warehouse,
            "from excess_percentages join countries using (survey, country) where survey = 'pisa2009' and domain = 'math'",
        )
        expected = expected.assign(Items=expected.categorization + ": " + expected.category, Country=expected.name)
        actual = expected.merge(get_figure_values(page, "excess-percentages", dtype=str), validate="1:1")
        assert len(actual) == 120
        assert list(actual.EP) == format_fixed(actual.ep, 1)
        assert list(actual["Standard error"]) == format_fixed(actual.se, 2)
        assert list(actual["Interval to"]) == format_fixed(actual.ep + 1.96 * actual.se, 1)
        assert "no sampling weights" in page.inner_text("#figure-excess-percentages")
        for mode, column, is_marked in (
            ("survey", "ep", expected.is_significant),
            ("paper", "ep_unweighted", expected.chi_square_p < 0.01),
        ):
            select_options(page, estimate=mode)
            cell_texts = [
                cell for cell in page.locator("#figure-excess-percentages text").all_text_contents() if "." in cell
            ]
            assert sorted(cell.lstrip("+").replace("−", "-") for cell in cell_texts) == sorted(
                value + "*" * has_asterisk
                for value, has_asterisk in zip(format_fixed(expected[column], 1), is_marked, strict=True)
            )
            expected_ranking = expected.sort_values(["Items", column], ascending=[True, False])
            assert list(get_figure_values(page, "ranked").Country) == list(expected_ranking.Country)


def test_the_map_reports_the_fit_of_its_coordinates_and_neighbors_have_exact_distances(browser, real_warehouse):
    eps = query(
        real_warehouse,
        "from excess_percentages join countries using (survey, country) where survey = 'pisa2009' and domain = 'math'",
    )
    eps = eps.pivot(index="name", columns=["categorization", "category"], values="ep")
    with open_report(browser, write_report_file(real_warehouse), CANADA_FRAGMENT) as page:
        dots = dict(
            page.eval_on_selector_all(
                "#figure-map circle",
                "dots => dots.map(dot => [dot.textContent, [dot.cx.baseVal.value, dot.cy.baseVal.value]])",
            )
        )
        map_distances = pdist([dots[name] for name in eps.index])
        assert f"R² of {np.corrcoef(map_distances, pdist(eps))[0, 1] ** 2:.3f}" in page.inner_text("#figure-map")
        canada, spain = eps.index.get_indexer(["Canada", "Spain"])
        assert squareform(map_distances)[canada, spain] > 0.2 * map_distances.max()
        true_distances, actual = squareform(pdist(eps))[canada], get_figure_values(page, "neighbours", dtype=str)
        assert list(actual["Other country"]) == list(eps.index[true_distances.argsort()[1:11]])
        assert list(actual.Distance) == format_fixed(np.sort(true_distances)[1:11], 1)


def test_official_files_give_the_reference_trends_and_gaps_with_display_names(browser, official_warehouse):
    with open_report(browser, write_report_file(official_warehouse, "--country", "tur")) as page:
        assert get_selection(page) == ["timss2019-g8", "math", "TUR"]
        assert page.inner_text("h1").endswith(" in TIMSS 2019, grade 8")
        assert "home educational resources" in page.inner_text("#figure-gap-by-quarter h3")
        assert "Below Low benchmark (under 400)" in page.locator("#figure-levels text").all_text_contents()
        assert not re.search(
            r"BSBGHER\b(?! are formed)|timss2019|math \d", page.inner_text("#summary") + page.inner_text("#gaps")
        )
        assert find_layout_faults(page) == []
        select_options(page, survey="pisa2012")
        # The expected values are from R's survey package.
        quartiles = get_figure_values(page, "means-by-quarter")
        assert list(quartiles["Standard error"]) == [4.42, 4.18, 5.92, 8.29]
        assert list(quartiles.Mean) == pytest.approx([411.87, 435.55, 447.32, 498.12], abs=0.051)
        assert re.search(r"score 86\.[23] points \(7\.62\) higher", page.inner_text("#summary"))
        # R gives 447.98 (4.83) and 420.45 (4.13), and the link error is 3.5462.
        assert "From 2012 to 2015 the mean fell by 27.5 points (7.2" in page.inner_text("#summary")
        assert list(get_figure_values(page, "trend").Cycle) == ["PISA 2012", "PISA 2015"]
        assert find_layout_faults(page) == []
        select_options(page, domain="reading")
        assert list(get_figure_values(page, "levels").Level[:2]) == [
            "Below level 1a (under 334.75)",
            "Level 1a (from 334.75)",
        ]
    assert "Available codes: NZL, TUR" in run_cli(official_warehouse, "report", "--country", "DEU", status=2).stderr


def test_links_reloading_and_history_preserve_the_selection(browser, real_warehouse):
    with open_report(browser, write_report_file(real_warehouse), "survey=pisa2012") as page:
        select_options(page, domain="reading", country="TUR")
        link = page.url
        page.reload()
        page.wait_for_selector("body[data-state=drawn]")
        assert get_selection(page) == ["pisa2012", "reading", "TUR"]
        page.click("nav a:text('Typologies')")
        page.wait_for_function("Math.abs(document.getElementById('typologies').getBoundingClientRect().top) < 100")
        assert get_selection(page) == ["pisa2012", "reading", "TUR"]
        for _ in range(2):
            page.go_back()
        page.wait_for_function("document.title.startsWith('Germany')")
        assert get_selection(page) == ["pisa2012", "reading", "DEU"]
    with open_report(browser, write_report_file(real_warehouse), link.partition("#")[2]) as page:
        assert "In reading, Türkiye has" in page.inner_text("#summary")
        select_options(page, survey="pirls2011")
        assert "It lacks the country TUR" in page.inner_text("header")


def test_keyboard_selection_preserves_focus_scroll_position_and_category(browser, real_warehouse):
    with open_report(browser, write_report_file(real_warehouse), CANADA_FRAGMENT) as page:
        select_options(page, category="process: employ")
        page.focus("#figure-items button")
        page.keyboard.press("Enter")
        page.locator("#figure-map").evaluate("element => element.scrollIntoView()")
        top_position = get_top_position(page, "#figure-map")
        page.locator("select#country").evaluate("element => element.focus({preventScroll: true})")
        page.keyboard.type("United S")
        assert get_selection(page)[2] == "USA"
        assert page.evaluate("document.activeElement.id") == "country"
        assert get_top_position(page, "#figure-map") == pytest.approx(top_position, abs=1)
        assert page.inner_text("#figure-items h3") == "The items behind process: employ"
        assert page.locator("#figure-items table").is_visible()
        page.go_back()
        page.wait_for_function("document.title.startsWith('Canada')")


def test_a_table_opens_by_touch_and_its_row_headers_stay_visible_when_scrolled(browser, real_warehouse):
    with open_report(
        browser, write_report_file(real_warehouse), CANADA_FRAGMENT, 390, has_touch=True, is_mobile=True
    ) as page:
        page.tap("#figure-excess-percentages button:text('Values')")
        page.locator("#figure-excess-percentages .values").evaluate("element => element.scrollBy(999, 0)")
        assert 0 <= page.locator("#figure-excess-percentages tbody th").first.bounding_box()["x"] < 20
        assert page.locator("#figure-excess-percentages tbody tr").count() == 120


def test_the_content_security_policy_blocks_scripts_that_are_not_the_reports_modules(
    browser, small_warehouse, tmp_path
):
    (tmp_path / "local.js").write_text("executedScripts.push('file')")
    extra_scripts = """
        <script>executedScripts.push('inline')</script>
        <script src="data:text/javascript,executedScripts.push('data')"></script>
        <script src="local.js"></script>
        <script nonce="{0}" src="local.js"></script>
        <script nonce="{0}">executedScripts.push('inline with nonce')</script>
    """
    html = write_report_file(small_warehouse).read_text("utf-8")
    nonce = re.search(r'nonce="(\w+)"', html)[1]
    (tmp_path / "edited.html").write_text(html.replace("</body>", f"{extra_scripts.format(nonce)}</body>"), "utf-8")
    with browser.new_context(offline=True) as context:
        context.add_init_script("window.executedScripts = []")
        page = context.new_page()
        page.goto((tmp_path / "edited.html").as_uri())
        page.wait_for_selector("body[data-state=drawn]")
        assert page.evaluate("executedScripts") == ["inline with nonce"]


def test_downloads_include_their_title_subject_and_method(browser, real_warehouse, tmp_path):
    with open_report(browser, write_report_file(real_warehouse), CANADA_FRAGMENT, 390) as page:
        svg, png = download_figure(page, "country-eps", "SVG"), download_figure(page, "country-eps", "PNG")
        assert svg.suggested_filename == "pisa2009-math-CAN-country-eps.svg"
        root = ElementTree.parse(svg.path()).getroot()
        text = " ".join(root.itertext())
        for phrase in (
            "Excess percentages of Canada",
            "PISA 2009 · Mathematics",
            "with a star, is significant",
            "Verhelst",
            "Unweighted",
            "9.0 (1.31)*",
        ):
            assert phrase in text
        assert int.from_bytes(png.path().read_bytes()[16:20]) == 2 * int(root.get("width"))
        assert list(get_figure_values(page, "country-eps").iloc[0, :3]) == ["PISA 2009", "mathematics", "Canada"]
        files = [
            shutil.copy(download_figure(page, name, "SVG").path(), tmp_path / f"{name}.svg")
            for name in ("ranked", "map", "profiles-lpa")
        ]
        for path in files:
            page.goto(path.as_uri())
            assert find_layout_faults(page) == []


@pytest.mark.parametrize("width", [1440, 390])
def test_no_text_is_clipped_or_overlaps_on_screen_or_in_print(browser, real_warehouse, width):
    with open_report(browser, write_report_file(real_warehouse), width=width) as page:
        for survey, domain in (("pirls2011", "reading"), ("pisa2012", "reading"), ("pisa2009", "math")):
            select_options(page, survey=survey, domain=domain)
            assert find_layout_faults(page) == []
        page.click("#figure-means button:text('Values')")
        page.set_viewport_size({"width": 680, "height": 1009})  # A4 without its margins
        page.emulate_media(media="print")
        page.wait_for_selector("body.printing")
        assert find_layout_faults(page) == []


def test_embedded_data_has_no_student_rows_and_no_small_groups(real_warehouse):
    serialized_data = re.search(
        r'<script id="data".*?>(.*?)</script>', write_report_file(real_warehouse).read_text("utf-8")
    )[1]
    tables = json.loads(gzip.decompress(base64.b64decode(serialized_data)))["tables"]
    assert not {"student_id", "school_id"} & {column for table in tables.values() for column in table}
    assert min(n for table in tables.values() if "n" in table for n in table["n"]["values"]) >= 30
