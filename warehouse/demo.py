"""`ilsa demo`: simulates, loads and builds three surveys, and prints the simulated effects beside their estimates."""

import dataclasses
import logging
from functools import partial
from pathlib import Path

import duckdb

from loaders.errors import Refusal
from loaders.formatting import format_truncated_list
from loaders.store.sql import quote_literal
from loaders.store.surveys import get_survey_names
from warehouse.build_system.builds import build
from warehouse.connection import connect_with_udfs
from warehouse.html_report import write_report
from warehouse.load_pipeline import Load, load_into
from warehouse.outputs import require_replaceable
from warehouse.query import print_query
from warehouse.settings.parser import parse_settings
from warehouse.settings.schema import Settings
from warehouse.settings.store import read_stored_settings
from warehouse.simulation.design import CATEGORIZATIONS, Design, Effect, create_countries
from warehouse.simulation.pisa2003 import write_pisa2003
from warehouse.simulation.routing import create_small_routing
from warehouse.simulation.survey import simulate_items
from warehouse.simulation.tables import write_tables
from warehouse.simulation.timss_pirls2011 import SUBDOMAINS, write_timss_pirls2011

log = logging.getLogger("ilsa")

PISA_SURVEY = "pisa2003-simulated"
PISA_DESIGN = Design(
    create_countries(41),
    student_count=2000,
    has_word_count=True,
    effects=(
        Effect("S05", "format", "multiple choice", 0.4),
        Effect("S12", "format", "extended response", -0.4),
        Effect("S20", "content", "uncertainty", 0.5),
        Effect("S27", "content", "space and shape", -0.5),
        Effect("S33", "competency", "reflection", 0.3),
        Effect("S38", "context", "public and scientific", -0.3),
    ),
)
JOINT_SURVEY = "timss-pirls2011-simulated"
JOINT_DESIGN = Design(
    create_countries(4, -0.4, 0.6),
    student_count=2500,
    domains=list(SUBDOMAINS),
    item_count=18,
    booklets=((0, 1), (1, 2), (2, 0)),
    categorizations={"format": ("multiple choice", "constructed response")},
    model="3pl",
    effects=(Effect("S02", "format", "multiple choice", 0.3),),
)
ADAPTIVE_SURVEY = "adaptive-simulated"
ADAPTIVE_DESIGN = Design(
    create_countries(4),
    student_count=2500,
    domains=["reading"],
    item_count=72,
    categorizations={"format": CATEGORIZATIONS["format"]},
    model="gpcm",
    effects=(Effect("S03", "format", "short answer", 0.3),),
)
SETTINGS = {
    "profiles": {"cuts": {"word_count": [50, 100]}},
    "scalings": {
        name: {"survey": JOINT_SURVEY, "dimensions": dimensions, "model": "3pl"}
        for name, dimensions in (("one-dimension", "single"), ("domains", "domain"), ("subdomains", "subdomain"))
    },
}


def run_demo(db: Path, replace: bool, trust_models: bool = False) -> None:
    """Build the demo warehouse, print its main results, and write report.html beside it.

    Args:
        db: The warehouse. It must not contain surveys other than the demo's.
        replace: Overwrite the user's settings, conflicting relations and report.html.
        trust_models: Allow the dbt models that are stored in the warehouse to run.
    """
    report_path = db.with_name("report.html")
    require_replaceable(report_path.parent, [report_path.name], replace)
    build(
        db, replace=replace, before_build=partial(_load_simulated_surveys, db.name, replace), trust_models=trust_models
    )
    with connect_with_udfs(db) as connection:
        _print_results(connection)
        write_report(connection, report_path, replace)
    print(f'Try: ilsa sql --db {db} "from country_map"\nThe report is in {report_path}.')


def _load_simulated_surveys(
    db_name: str, replace: bool, connection: duckdb.DuckDBPyConnection, directory: Path
) -> None:
    """Write the simulated files to `directory`, and load them and SETTINGS into the warehouse of `connection`."""
    if other_surveys := [
        survey for survey in get_survey_names(connection) if survey not in (PISA_SURVEY, JOINT_SURVEY, ADAPTIVE_SURVEY)
    ]:
        raise Refusal(
            f"{db_name} contains other surveys ({format_truncated_list(other_surveys)}). Run the demo in a separate warehouse: --db demo.duckdb"
        )
    if not replace and read_stored_settings(connection) not in (Settings(), parse_settings(SETTINGS, "demo")):
        raise Refusal(
            f"{db_name} contains settings that the demo would overwrite. Add --replace, or use --db demo.duckdb"
        )
    log.info("Simulating surveys. They contain no real students or countries.")
    for request in (
        write_pisa2003(PISA_DESIGN, directory / "pisa", PISA_SURVEY),
        write_timss_pirls2011(JOINT_DESIGN, directory / "joint", JOINT_SURVEY),
        _write_adaptive_survey(directory / "adaptive"),
        Load(settings=SETTINGS),
    ):
        log.info("\n".join(load_into(connection, request, directory)))


def _write_adaptive_survey(directory: Path) -> Load:
    """Write a survey with multistage routing to `directory`, and return the request that loads it."""
    items = simulate_items(ADAPTIVE_DESIGN)
    items["is_routing"] = items.format != "extended response"
    design = dataclasses.replace(ADAPTIVE_DESIGN, routing=create_small_routing(items))
    return write_tables(design, directory, ADAPTIVE_SURVEY, plausible_values=False, items=items)


def _print_results(connection: duckdb.DuckDBPyConnection) -> None:
    effects = ", ".join(
        f"({', '.join(map(quote_literal, (survey, effect.country, effect.categorization, effect.category)))}, {effect.logits})"
        for survey, design in (
            (PISA_SURVEY, PISA_DESIGN),
            (JOINT_SURVEY, JOINT_DESIGN),
            (ADAPTIVE_SURVEY, ADAPTIVE_DESIGN),
        )
        for effect in design.effects
    )
    simulated_effects = f"(values {effects}) as simulated (survey, country, categorization, category, logits)"
    sections = {
        "Simulated DIF (positive: easier) and the estimated excess percentage": f"""
            select survey, domain, simulated.* exclude (survey), round(ep, 1) as ep, round(se, 1) as se, is_significant
            from {simulated_effects} join excess_percentages using (survey, country, categorization, category) order by all
        """,
        f"Countries without simulated DIF; in {ADAPTIVE_SURVEY}, students were routed by their scores": f"""
            select survey, count(distinct country) as countries, count(*) as tests, countif(is_significant)::int as significant
            from excess_percentages anti join {simulated_effects} using (survey, country) where survey <> '{JOINT_SURVEY}'
            group by survey order by survey
        """,
        f"Mathematics in {JOINT_SURVEY}": f"""
            select scaling, country, round(mean) as mean, round(se, 1) as se, round(sd) as sd
            from achievement where survey = '{JOINT_SURVEY}' and domain = 'math' order by scaling desc, country
        """,
        f"Its scalings; the true model has eight sub-domains that correlate at {JOINT_DESIGN.correlation}": """
            select scaling, n_dimensions, round(bic) as bic, round(avg(correlation), 2) as mean_correlation
            from scaling_fit left join latent_correlations using (scaling) group by all order by bic
        """,
        "Its typologies; the true model has no clusters": """
            select typology, k, structure, is_parallel, round(adjusted_rand, 2) as lpa_agrees_with_ward
            from typologies join cluster_agreement using (typology)
            where method = 'lpa' and reference = 'ward' and k_rule = 'fixed' order by typology
        """,
    }
    for title, query in sections.items():
        print(f"\n{title} (simulated data)")
        print_query(connection, query)
