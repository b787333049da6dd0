import pytest

from loaders.errors import Refusal
from tests.cli_runner import query


@pytest.fixture
def load_key(load_tables):
    def run(answers, **cells):
        responses = "student_id;q\n" + "".join(f"{i};{answer}\n" for i, answer in enumerate(answers))
        items = ";".join(["item_id", *cells]) + "\n" + ";".join(["q", *cells.values()])
        return query(load_tables(responses, items), "select to_json(codes) as codes from raw.items").codes[0]

    return run


@pytest.mark.parametrize(
    ("answers", "cells", "expected"),
    [
        (["11", "12", "70"], {"codes_1": "11 12 13"}, '[["11","12","13"]]'),
        (["Not true", "true"], {"key": "not  true"}, '[["NOT TRUE"]]'),
        (["no idea", "a", "b"], {"codes_1": "a b"}, '[["A","B"]]'),
        (["all right", "half right", "x"], {"codes_1": "half right | all right"}, '[["HALF RIGHT","ALL RIGHT"]]'),
        (["0", "1"], {"codes_1": "1", "codes_2": "2"}, '[["1"],["2"]]'),
        (["a", "b"], {"codes_0": "a b", "codes_1": "c"}, '[["C"]]'),
    ],
)
def test_key_codes_are_split_according_to_the_observed_answers(load_key, answers, cells, expected):
    assert load_key(answers, **cells) == expected


@pytest.mark.parametrize(
    ("answers", "cells", "message"),
    [
        (["1", "2", "3"], {"key": "B"}, "has the key B, but no answer matches it: they are 1, 2, 3"),
        (["none", "half", "full"], {"codes_1": "half", "codes_2": "ful"}, "has the key FUL, but no answer"),
        (["a b", "a", "b"], {"key": "a b"}, "may be one answer or several"),
        (["a", "b", "Not reached"], {"key": "a"}, 'Add --not-reached "NOT REACHED"'),
        (["a", "b", "c"], {"codes_0": "b", "codes_1": "a"}, "has the answer C, which is not among its codes"),
        (["1", "2"], {"codes_1": "1,2"}, "comma or semicolon"),
        (["1", "2"], {"codes_1": "1", "codes_2": "1 2"}, "a code under two scores"),
        (["1", "2"], {"key": "1", "codes_1": "2"}, "has the key 1 but codes_1 2"),
    ],
)
def test_a_key_inconsistent_with_the_answers_is_refused(load_key, answers, cells, message):
    with pytest.raises(Refusal, match=message):
        load_key(answers, **cells)
