"""Compares the R reader with the rdata package, on the files that R wrote for that package's tests."""

import bz2
import lzma

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

from loaders.errors import Refusal
from loaders.formats.labelled import open_labelled
from loaders.formats.r_objects import read_objects
from loaders.formats.tables import translate_read_errors


def find_sample_files(pattern):
    paths = [path for path in rdata.TESTDATA_PATH.rglob(f"{pattern}__xdr__*") if path.suffix in (".rda", ".rds")]
    assert paths
    return paths


def read_frame(path):
    source = open_labelled(path)
    return next(source.batches([variable.name for variable in source.variables])).to_pandas()


def test_data_frames_of_both_serialization_versions_equal_those_of_rdata():
    for path in find_sample_files("test_dataframe") + find_sample_files("test_dataframe_rownames"):
        [expected] = [rdata.read_rds(path)] if path.suffix == ".rds" else rdata.read_rda(path).values()
        assert read_frame(path).values.tolist() == expected.values.tolist()


@pytest.mark.filterwarnings("ignore:Missing constructor")
def test_altrep_vectors_are_expanded():
    for path in find_sample_files("test_altrep_*"):
        if path.suffix == ".rds":
            [actual], expected = read_objects(path.read_bytes()), rdata.read_rds(path)
            kind = str if "wrap_string" in path.name else float
            np.testing.assert_array_equal(np.array(actual.values, kind), np.array(expected, kind), err_msg=path.name)


@given(
    st.lists(st.tuples(st.floats(allow_infinity=False), st.text("aä€1", min_size=1)), min_size=1),
    st.sampled_from([bytes, bz2.compress, lzma.compress]),
    st.floats(0, 0.99),
)
def test_a_frame_round_trips_in_any_compression_and_truncation_is_refused(tmp_path_factory, rows, compress, fraction):
    frame, path = pd.DataFrame(rows, columns=["x", "text"]), tmp_path_factory.getbasetemp() / "frame.rds"
    rdata.write_rds(path, frame.astype({"text": object}), compression=None)
    path.write_bytes(content := compress(path.read_bytes()))
    pd.testing.assert_frame_equal(read_frame(path), frame, check_dtype=False)
    path.write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(Refusal, match="cannot be read"), translate_read_errors(path.name):
        open_labelled(path)
