"""Inputs of ../shared/cases whose expected result requires a build. Each case is a survey in one shared warehouse."""

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from loaders.options import MissingOptions, ReadOptions
from tests.cli_runner import query
from tests.loaders.test_cases import create_case_load
from warehouse.load_pipeline import Load, load


def write_pirls(path, items):
    identifiers = {"IDCNTRY": 203.0, "IDSTUD": [1.0, 2], "TOTWGT": 1.0}
    labels = dict.fromkeys(items, {0: "Incorrect", 1: "Correct", 6: "Not reached", 9: "Omitted"})
    pyreadstat.write_sav(pd.DataFrame(identifiers | dict.fromkeys(items, [0.0, 1])), path, variable_value_labels=labels)
    return path


@pytest.fixture(scope="module")
def db(shared_warehouse, cases, data):
    def load_data(db):
        def write_csv(name, table):
            table.to_csv(db.parent / name, index=False)
            return [db.parent / name]

        def create_base_load(survey, **changes):
            return Load(**vars(create_case_load(cases, **changes)) | {"survey": survey})

        responses = pd.read_csv(cases / "tables/responses.csv")
        art = pd.read_csv(next(cases.glob("column-named-draw/*"))).drop(columns="IMMIG")
        pirls = pd.read_csv(data / "pirls2011/responses.csv", dtype=str)
        pirls_options = {"items": [data / "pirls2011/items.csv"], "codes": {"omitted": ["9"]}}
        for country, labels in (("AAA", ["north", "south"]), ("BBB", ["coast", "south"])):
            frame = responses.query("country == @country")[["student_id", "country"]].assign(region=1.0)
            pyreadstat.write_sav(
                frame, db.parent / f"{country}.sav", variable_value_labels={"region": dict(enumerate(labels, 1))}
            )
        (db.parent / "settings.yml").write_text("typologies: {}")
        load(
            db,
            create_base_load("x"),
            create_base_load("added"),
            Load(survey="added", students=write_csv("derived.csv", responses[["student_id", "country"]].assign(new=7, empty=None))),
            Load(survey="added", items=write_csv("mine.csv", pd.DataFrame({"item_id": ["i001", "I002"], "mine": ["a", "A"]}))),
            Load(survey="added", students=[db.parent / "AAA.sav", db.parent / "BBB.sav"]),
            Load(survey="added", students=write_csv("sizes.csv", responses[["student_id", "country"]].assign(size=1))),
            Load(survey="added", responses=write_csv("again.csv", responses.assign(size=2))),
            create_base_load("halves", responses=write_csv("first.csv", responses[:200]) + write_csv("second.csv", responses[200:600])),
            Load(survey="halves", responses=write_csv("third.csv", responses[600:])),
            create_base_load(
                "other",
                responses=write_csv("unweighted.csv", responses.drop(columns="weight")),
                students=[cases / "tables/students_other_weights.csv.gz"],
            ),
            create_base_load("fewer", countries=["AAA"]),
            Load(survey="fewer", responses=write_csv("fewer.csv", responses.query("country == 'BBB'").iloc[:, :-4])),
            Load(survey="clean", responses=[data / "pirls2011/responses.csv"], **pirls_options),
            Load(survey="typo", responses=write_csv("typo.csv", pirls.assign(country=["DEX", *pirls.country[1:]])), **pirls_options),
            Load([cases / "workbook-lowercase-ids"]),
            Load([cases / "workbook-lowercase-ids/bsachlm5.sav"], "by-option", items=list(cases.glob("workbook-low*/*.xlsx"))),
            Load([*sorted(data.glob("recent/pirls2021/*Param*")), *sorted(cases.glob("two-parameter*/*"), reverse=True)]),
            Load([write_pirls(db.parent / "asaczer5.sav", ["RE31U01"]), write_pirls(db.parent / "asaczea5.sav", ["RP99X01", "RP31U01"])]),
            Load([], "labels", [cases / "label-text-responses/r.csv"], [cases / "label-text-responses/i.csv"], codes={"omitted": ["OMITTED"]}),
            Load(survey="timss2019-g8", students=[cases / "csv-with-official-names/bsgczem7.csv"]),
            Load(survey="art", students=list(cases.glob("column-named-draw/*")), options=ReadOptions(missing=MissingOptions(("9",)))),
            Load(survey="clash", students=write_csv("clash.csv", art.assign(math=1, school_id=art.school_id.mask(art.index == 0)))),
            Load([db.parent / "settings.yml"]),
        )  # fmt: skip

    return shared_warehouse("cases", load_data)


def query_survey(db, view, survey):
    return query(db, f"select * exclude (survey) from {view} where survey = '{survey}' order by all")


@pytest.mark.parametrize("survey", ["added", "halves"])
def test_additional_files_do_not_change_the_results(db, survey):
    for view in (
        "achievement",
        "item_parameters",
        "students",
        "responses",
        "(from excess_percentages where categorization = 'format')",
    ):
        pd.testing.assert_frame_equal(query_survey(db, view, survey), query_survey(db, view, "x"))


def test_added_variables_and_categorizations_are_available(db):
    actual = query(db, "select distinct new, size, size_responses, escs is null from background_added")
    assert actual.to_numpy().tolist() == [[7, 1, 2, False]]
    assert set(query(db, "from excess_percentages where categorization = 'mine'").category) == {"a", "(none)"}


def test_value_labels_are_stored_per_country(db):
    assert query_survey(db, "country_labels", "added").to_numpy().tolist() == [
        ["AAA", "region", "1", "north"],
        ["BBB", "region", "1", "coast"],
    ]
    assert list(query(db, "from variables where variable = 'region'").value_labels) == ['{"2":"south"}']


def test_weights_from_the_student_file_determine_the_mean(db):
    assert [500.0, 5.07] in query_survey(db, "achievement", "other")[["mean", "se"]].round(
        {"mean": 1, "se": 2}
    ).to_numpy().tolist()


def test_notes_report_missing_columns_and_plausible_values(db):
    notes = query_survey(db, "notes", "fewer").note.str.cat()
    assert "The responses of BBB have no column for I021, I022, I023, I024" in notes
    assert "No plausible values: BBB." in notes


def test_mistyped_country_is_reported_and_barely_affects_other_countries(db):
    for view, column, tolerance in (("excess_percentages", "ep", 0.15), ("achievement", "mean", 3)):
        clean, typo = (query_survey(db, view, survey).query("country != 'DEX'") for survey in ("clean", "typo"))
        # Redrawing the plausible values changes a mean by about 1 point. Its standard error is greater than 3.
        np.testing.assert_allclose(typo[column], clean[column], atol=tolerance)
    assert "DEX (1) has so few students" in query_survey(db, "notes", "typo").note.str.cat()
    assert len(query(db, "from country_map where survey = 'typo'")) == 4


@pytest.mark.parametrize("survey", ["timss2011-g8", "by-option"])
def test_a_workbook_with_ids_in_lower_case_is_read(db, survey):
    assert list(query_survey(db, "responses", survey).groupby("item_id").score.sum()) == [25, 22, 25, 36]
    assert {"number", "algebra"} <= set(query_survey(db, "item_categories", survey).category)


def test_paper_and_digital_items_get_the_parameters_of_their_mode(db):
    actual = query(db, "select item_id, difficulty from item_parameters where survey ^@ 'pirls2021' order by item_id")
    assert actual.to_numpy().tolist() == [["RE31U01", -2.1769], ["RP31U01", -2.4661], ["RP99X01", 0.5]]


def test_response_codes_may_contain_spaces(db):
    actual = query_survey(db, "responses", "labels")
    assert list(actual.score.astype(object).fillna(actual.status)) == [2, 1, 0, "omitted"]


def test_official_column_names_are_recognised_in_a_plain_table(db):
    assert query_survey(db, "achievement", "timss2019-g8")[["country", "n", "mean"]].to_numpy().tolist() == [
        ["CZE", 4, 500]
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("achievement_gap('x', 'country', 'AAA', 'BBB')", "A gap is within a country"),
        ("ep_gap('x', 'country', 'AAA', 'BBB')", "A gap is within a country"),
        ("ep_by('added', 'empty')", "empty is null for every student"),
        ("achievement_by('added', 'empty', bins := 4)", "empty is null for every student"),
        ("achievement_gap('x', 'escs', 5, 1, bins := 4)", "It has 1, 2, 3, 4"),
        ("achievement_by('x', 'escs', bins := 5000)", "from 1 to 100"),
        ("ep_by('timss2019-g8', 'country')", "has no profiles"),
        ("achievement_by('labels', 'country')", "has no plausible values and no scaling"),
        ("achievement_by('x', 'sex', domains := ['maths'])", "list of these: math"),
    ],
)
def test_invalid_macro_call_raises_an_error_with_the_cause(db, call, message):
    with pytest.raises(duckdb.Error, match=message):
        query(db, f"from {call}")


def test_variable_named_draw_is_not_read_as_the_plausible_value_number(db):
    actual = query(db, "from means('art', ['math', 'draw_in_file']) where statistic = 'mean'")
    assert list(actual.loc[0, ["estimate", "se", "n"]]) == pytest.approx([498.0, 4.9, 400], abs=0.05)
    assert list(actual.variable) == ["math", "draw_in_file"]


def test_a_variable_with_the_name_of_a_domain_is_ambiguous(db):
    with pytest.raises(duckdb.Error, match="math is both a variable and a domain of clash"):
        query(db, "from means('clash', 'math')")


def test_student_without_a_school_is_a_separate_cluster(db):
    students = query(db, "select coalesce(school_id, student_id) as cluster, weight, ESCS from background_clash")
    residuals = students.weight * (students.ESCS - np.average(students.ESCS, weights=students.weight))
    totals = residuals.groupby(students.cluster).sum() / students.weight.sum()
    expected_se = np.sqrt(len(totals) / (len(totals) - 1) * (totals**2).sum())
    assert query(db, "from means('clash', 'ESCS')").se[0] == pytest.approx(expected_se, rel=1e-4)
