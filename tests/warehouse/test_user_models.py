import csv
import shlex

import pytest

import warehouse
from tests.cli_runner import query, run_cli
from tests.warehouse.sensitive import MODELS
from tests.warehouse.test_publishing import write_second_survey
from warehouse.build_system import model_trust

STORED_MODELS = {name: text.encode() for name, text in MODELS.items()}


def test_user_models_are_stored_built_and_tested_until_they_are_removed(sensitive_copy, tmp_path, monkeypatch):
    db, directory = sensitive_copy, sensitive_copy.parent / "models"
    assert [len(query(db, f"from {name}")) for name in ("ranking", "sex_gaps")] == [3, 6]
    (directory / "gaps.sql").write_text("select 1")
    assert "gaps.sql has the name of a built-in model" in run_cli(db, "build", "--models", directory, status=2).stderr
    (directory / "gaps.sql").unlink()

    run_cli(db, "load", *write_second_survey(tmp_path))
    content = db.read_bytes()
    assert (
        "unique_ranking_country" in run_cli(db, "build", "--select", "achievement", "--trust-models", status=1).stderr
    )
    assert db.read_bytes() == content

    for name in ("own.yml", "sex_gaps.sql"):
        (directory / name).unlink()
    with monkeypatch.context() as patch:
        patch.setenv("ILSA_MODELS", str(directory))
        assert (
            "Removed from the stored models: own.yml, sex_gaps.sql" in run_cli(db, "build", "--select", "data").stderr
        )
    assert query(db, "from duckdb_tables() where table_name = 'sex_gaps'").empty
    assert list(query(db, "from sizes").n) == [371 + 600]
    # Naming the directory was agreement, so this passes the trust check.
    assert "There is no survey" in run_cli(db, "drop", "absent", status=2).stderr


@pytest.mark.parametrize("command", [["build"], ["drop", "pisa2009"], ["demo"], ["dbt", "ls"]])
def test_stored_models_do_not_run_without_agreement(sensitive_copy, command):
    content = sensitive_copy.read_bytes()
    message = run_cli(sensitive_copy, *command, status=2).stderr
    assert all(text in message for text in (*MODELS, "--trust-models"))
    assert sensitive_copy.read_bytes() == content


def test_the_refusal_shows_how_to_read_the_models_and_agreement_is_recorded(sensitive_copy):
    with pytest.raises(warehouse.Refusal, match="not agreed") as refusal:
        warehouse.build(db=sensitive_copy)
    _, *arguments = shlex.split(str(refusal.value).splitlines()[1])
    output = run_cli(sensitive_copy, *arguments).stdout
    assert {row["path"]: row["content"] for row in csv.DictReader(output.splitlines(keepends=True))} == MODELS

    for trust_models in (True, False):
        with pytest.raises(warehouse.Refusal, match="There is no survey"):
            warehouse.drop("absent", trust_models=trust_models, db=sensitive_copy)
    with pytest.raises(warehouse.Refusal, match="not agreed"):
        model_trust.require_trust(STORED_MODELS | {"sizes.sql": b"select 2"}, sensitive_copy)


@pytest.mark.parametrize("has_home", [True, False])
def test_without_a_writable_home_agreement_is_needed_each_time(sensitive_copy, monkeypatch, has_home):
    def raise_no_home(*_, **__):
        raise RuntimeError("Could not determine home directory")

    if has_home:
        monkeypatch.setenv("XDG_STATE_HOME", str(sensitive_copy / "not a directory"))
    else:
        monkeypatch.setattr(model_trust, "user_state_path", raise_no_home)
    message = run_cli(sensitive_copy, "drop", "absent", "--trust-models", status=2).stderr
    assert "cannot be recorded" in message
    assert "There is no survey" in message
    assert "not agreed" in run_cli(sensitive_copy, "build", status=2).stderr
