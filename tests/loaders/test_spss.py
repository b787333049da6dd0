import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.formats import spss, spss_cases
from loaders.formats.spss import open_sav


def read_sav_table(path, names=None):
    source = open_sav(path)
    return pa.concat_tables(source.batches(names or [variable.name for variable in source.variables]))


def test_the_real_files_read_as_readstat_reads_them(data):
    for path in ("timss2023/bsgnzlm8.sav", "pisa2015/CY6_MS_CMB_STU_QQQ.sav", "timss2019/bsaturb7.sav"):
        expected, _ = pyreadstat.read_sav(data / "official" / path, user_missing=True, disable_datetime_conversion=True)
        actual = read_sav_table(data / "official" / path).to_pandas()
        for name, column in expected.items():
            if column.dtype == float:
                np.testing.assert_array_equal(actual[name], column)
            else:
                assert list(actual[name].fillna("")) == list(column.fillna("").str.strip())


@given(
    st.integers(1, 300),
    st.lists(st.sampled_from([0, 0, 0, 1, 8, 9, 255, 256, 700]), min_size=1, max_size=6),
    st.sampled_from([{}, {"row_compress": True}, {"compress": True}]),
    st.integers(1, 50),
)
def test_any_layout_and_compression_reads_back_in_any_batches(
    tmp_path_factory, row_count, widths, compression, batch_size
):
    random = np.random.default_rng(row_count)
    numbers = [np.nan, 0.0, 1.0, -99.0, 151.0, 152.0, 0.25, 1e12]
    columns = {
        f"column{i}": ["".join(random.choice(list("abc"), width)) for _ in range(row_count)]
        if width
        else random.choice(numbers, row_count)
        for i, width in enumerate(widths)
    }
    path = tmp_path_factory.mktemp("sav") / "file.sav"
    pyreadstat.write_sav(pd.DataFrame(columns), path, note="A document record", **compression)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spss, "compute_batch_size", lambda _: batch_size)
        patch.setattr(spss_cases, "CHUNK_BYTES", 13 * batch_size)
        names = list(columns)[::-2]
        pd.testing.assert_frame_equal(read_sav_table(path, names).to_pandas(), pd.DataFrame(columns)[names])


def test_an_invalid_byte_in_a_label_is_replaced(tmp_path):
    path = tmp_path / "file.sav"
    pyreadstat.write_sav(pd.DataFrame({"a": [1.0], "b": ["Türkiye"]}), path, column_labels=["it?s", "größe"])
    path.write_bytes(path.read_bytes().replace(b"it?s", b"it\x92s"))
    assert [variable.label for variable in open_sav(path).variables] == ["it\ufffds", "größe"]
    assert read_sav_table(path)["b"].to_pylist() == ["Türkiye"]
