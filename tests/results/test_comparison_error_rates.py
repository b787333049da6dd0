"""Under pure noise, at most 10% of the comparisons between countries or cycles are significant at 0.05."""

import numpy as np
import pandas as pd
import pytest

import warehouse
from tests.results.test_simulated_estimates import load_simulated_surveys

MAX_ERROR_RATE = 0.1
SAMPLE_COUNT = 400
# The survey `samples` has 400 samples of one population, each with 160 schools of 5 students.
RESULT_QUERIES = {
    "mean just above the size limits": """
        with sample as (select *, school_id::integer % 160 // 6 as part from background_samples where part < 3)
        from means('sample', ['math'], group_by := ['part']) where statistic = 'mean'""",
    "gap in twelve schools": """
        with sample as (select *, student_id::integer % 2 as side from background_samples where school_id::integer % 160 < 12)
        from gaps('sample', ['math'], 'side', 0, 1)""",
    "share of three students": """
        with sample as (select *, escs > 2 as is_rare from background_samples where school_id::integer % 160 < 26)
        from percentages('sample', 'is_rare') where value""",
}


@pytest.fixture(scope="module")
def connection(shared_warehouse):
    with warehouse.connect(shared_warehouse("estimates", load_simulated_surveys, "--select", "data")) as connection:
        yield connection


def compute_error_rates(connection, estimates):
    """Return the share of significant tests of each macro, with the samples as countries of regions and of two cycles."""
    number = estimates.country.str[1:].astype(int)
    connection.register("regions", estimates.assign(region=number // 20))
    cycle = (number % 2).map({0: "timss2011-g8", 1: "timss2015-g8"})
    connection.register("cycles", estimates.assign(survey=cycle, country=(number // 2).astype(str), region=number // 4))
    rate = "avg((p_value < 0.05)::integer)"
    queries = [
        f"select 'difference from the average: ' || (other_country = 'average'), {rate} from country_differences('regions') group by 1",
        "select 'ranks', avg((highest_rank - 1 + n_countries - lowest_rank) / (n_countries - 1)) from ranks('regions')",
        f"""with changes as (from trend('cycles'))
        select 'trend', {rate} from changes union all select 'average trend', {rate} from country_average('changes')""",
    ]
    if "p_value" in estimates:
        connection.register("small_regions", estimates.assign(region=number // 4))
        queries.append(f"select 'average', {rate} from country_average('small_regions')")
    return dict(row for sql in queries for row in connection.sql(sql).fetchall())


@pytest.mark.parametrize("result", RESULT_QUERIES)
def test_type_1_error_rate_of_comparisons_is_bounded(connection, result):
    rates = compute_error_rates(connection, connection.sql(RESULT_QUERIES[result]).df().dropna(subset="se"))
    assert max(rates.values()) <= MAX_ERROR_RATE, rates


def test_type_1_error_rate_of_odds_ratio_comparisons_is_bounded(connection):
    log_se = 0.5
    odds_ratios = np.random.default_rng(1).lognormal(0, log_se, 5 * SAMPLE_COUNT)
    estimates = pd.DataFrame({"estimate": odds_ratios, "se": log_se * odds_ratios}).assign(
        survey="samples",
        country=[f"S{number}" for number in range(len(odds_ratios))],
        statistic="odds_ratio",
        term="x",
        p_value=np.nan,
    )
    rates = compute_error_rates(connection, estimates)
    assert max(rates.values()) <= MAX_ERROR_RATE, rates
