import json
import shutil

import pytest

from loaders.errors import Refusal
from tests.cli_runner import query
from warehouse.load_pipeline import Load, load


@pytest.fixture
def load_settings(sample_warehouse, tmp_path):
    def run(text):
        db = shutil.copy(sample_warehouse, tmp_path / "ilsa.duckdb")
        (tmp_path / "settings.yml").write_text(text)
        load(db, Load([tmp_path / "settings.yml"]))
        return json.loads(query(db, "from raw.settings").document[0])

    return run


def test_only_specified_settings_are_stored(load_settings):
    text = "Seed: 7\nprofiles: {alpha: 1e-3, Model: PCM, exclude_items: a, max_missing: null}"
    assert load_settings(text) == {"seed": 7, "profiles": {"alpha": 0.001, "model": "pcm", "exclude_items": ["a"]}}
    assert load_settings("") == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("profiles: {max_mising: 3}", "the key max_mising is unknown. The nearest known name is max_missing"),
        ("profiles: {surveys: {z: {}}}", "there is no survey z. The known ones are s"),
        ("profiles: {group_by: [ecsc]}", "there is no variable ecsc. The nearest known name is escs"),
        ("profiles: {exclude_items: [AA]}", "there is no item AA. The nearest known name is A"),
        ("profiles: {cuts: {format: [1]}}", "there is no numeric item column format"),
        ("profiles: {cuts: {words: [2, 1]}}", "the cuts must be strictly increasing"),
        ("profiles: {alpha: 5}", "profiles.alpha is 5: Input should be less than 1"),
        ("seed: 1\nseed: 2", "the key seed occurs more than once"),
        ("profiles: [", "not valid YAML"),
    ],
)
def test_invalid_settings_are_refused_with_their_cause(load_settings, text, message):
    with pytest.raises(Refusal, match=message):
        load_settings(text)
