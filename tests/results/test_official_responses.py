"""Responses that are loaded from official files, compared with the files, the workbooks and simulated scores."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.cli_runner import query, run_cli
from warehouse.load_pipeline import load
from warehouse.simulation.design import Design, create_countries
from warehouse.simulation.pisa2003 import write_pisa2003
from warehouse.simulation.survey import NOT_ADMINISTERED, simulate_countries, simulate_items
from warehouse.simulation.timss_pirls2011 import SUBDOMAINS, write_timss_pirls2011

PISA = Design(create_countries(2), student_count=600)
JOINT = Design(create_countries(2), student_count=600, domains=list(SUBDOMAINS), item_count=7, model="3pl")


def test_official_pisa2012_files_and_plain_tables_give_equal_excess_percentages(official_warehouse, real_warehouse):
    sql = "select * exclude (q_value, is_significant) from excess_percentages where survey = 'pisa2012' and country = 'TUR'"
    pd.testing.assert_frame_equal(query(official_warehouse, sql), query(real_warehouse, sql), rtol=1e-6)


def test_at_least_90_percent_pass_the_booklet_rules_in_pisa2015_science(official_warehouse):
    [row] = query(
        official_warehouse, "from profile_inclusion where survey = 'pisa2015' and domain = 'science'"
    ).itertuples()
    assert row.n_included + row.n_extreme_score >= 0.9 * 5895


def test_value_labels_determine_the_score_in_pisa2015(official_warehouse, data):
    codes, _ = pyreadstat.read_sav(data / "official/pisa2015/CY6_MS_CMB_STU_COG.sav", usecols=["DS131Q02C"])
    actual = query(
        official_warehouse, "from responses where survey = 'pisa2015' and item_id = 'DS131Q02C' and status = 'answered'"
    )
    assert (len(actual), actual.score.sum()) == (codes.DS131Q02C.count(), codes.DS131Q02C.isin([11, 12]).sum())


def test_timss_items_are_those_that_the_iea_scaled(official_warehouse, data):
    information = pd.read_excel(data / "official/timss2019/T19_G8_ItemInfo_Math.xlsx", engine="openpyxl")
    scaled = information[information["Scaling\nStatus"] == "Yes"]
    actual = query(official_warehouse, "from items where survey = 'timss2019-g8' and domain = 'math'")
    assert (len(actual), actual.max_score.sum()) == (len(scaled), scaled["Maximum Points"].sum())
    assert "ME72225" in set(actual.item_id)
    assert "ME72225A" not in set(actual.item_id)


def test_bridge_sample_uses_workbook_parameters_and_digital_sample_only_its_categories(official_warehouse):
    sql = "from item_parameters join item_categories using (survey, item_id) where categorization = 'content' and survey = "
    bridge, digital = (
        query(official_warehouse, sql + "'timss2019-g8-bridge'"),
        query(official_warehouse, sql + "'timss2019-g8'"),
    )
    assert (set(bridge.source), set(bridge.model), set(bridge.scale_constant)) == ({"supplied"}, {"3pl", "gpcm"}, {1.7})
    assert (len(digital), set(digital.source)) == (206, {"calibrated"})


@pytest.fixture(scope="module")
def simulated_warehouse(shared_warehouse, data):
    def load_data(db):
        control_files = [
            data / f"official/pisa-control-files/PISA2003_SPSS_{name}.txt" for name in ("student", "cognitive_item")
        ]
        pisa = write_pisa2003(PISA, db.parent / "pisa", None, control_files)
        assert "its responses are unscored" in run_cli(db, "load", *pisa.paths).stderr
        run_cli(db, "load", "--survey", "pisa2003", "--items", *pisa.items)
        load(db, write_timss_pirls2011(JOINT, db.parent / "joint", None))

    return shared_warehouse("simulated-official", load_data)


@pytest.mark.parametrize(
    ("survey", "design", "directory"), [("pisa2003", PISA, "pisa"), ("timss-pirls2011", JOINT, "joint")]
)
def test_simulated_scores_round_trip_through_the_official_layouts(simulated_warehouse, survey, design, directory):
    country = next(simulate_countries(design, simulate_items(design)))
    actual = query(
        simulated_warehouse,
        f"""select student_id::integer as student, item_id, coalesce(score, if(status = 'omitted', 9, 8)) as code
        from responses where survey = '{survey}' and country = 'S01'""",
    ).pivot(index="student", columns="item_id", values="code")
    item_ids = pd.read_csv(simulated_warehouse.parent / directory / "items.csv").item_id
    np.testing.assert_array_equal(actual[item_ids].fillna(NOT_ADMINISTERED), country.codes)


def test_jackknife_until_2011_has_one_replicate_per_zone_and_uses_the_first_draw(simulated_warehouse):
    students, _ = pyreadstat.read_sav(simulated_warehouse.parent / "joint/asgs01b1.sav")
    values = students.filter(regex="ASRREA")
    means = np.average(values, axis=0, weights=students.TOTWGT)
    replicates = [
        students.TOTWGT * np.where(zone == students.JKZONE, 2 * students.JKREP, 1) for zone in set(students.JKZONE)
    ]
    sampling = sum((np.average(values.ASRREA01, weights=weights) - means[0]) ** 2 for weights in replicates)
    actual = query(
        simulated_warehouse, "from achievement where survey = 'timss-pirls2011' and country = 'S01'"
    ).set_index("domain")
    assert len(actual) == 3 + 8
    assert actual.se["reading"] == pytest.approx(np.sqrt(sampling + 1.2 * means.var(ddof=1)))


def test_every_official_survey_converges_with_default_settings(official_warehouse):
    assert query(official_warehouse, "from item_parameters where not converged").empty


def test_notes_report_blank_handling_and_unmatched_parameters(official_warehouse):
    notes = query(official_warehouse, "from notes where survey = 'timss2019-g8'").note.str.cat()
    assert "by --blank the blanks in a booklet are read as omitted" in notes
    assert "None of the 301 items whose parameters were loaded" in notes
    assert "The parameters are for the paper items" in notes
