import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from geonet.files.reading import read_raster
from geonet.files.tables import TableLayout

GRID = [[0.5, 1250.25, 3], [4.75, 0, 6.5], [2, 8.125, 1]]
PLAIN = "0.5,1250.25,3\n4.75,0,6.5\n2,8.125,1\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.CSV"

    def read(text, encoding="utf-8", **layout):
        path.write_bytes(text.encode(encoding))
        return read_raster(path, TableLayout(**layout)).density()

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "   "),
        PLAIN.replace(",", ";").replace(".", ","),
        "0,5;1.250,25;3\n4,75;0;6,5\n2;8,125;1",
        '0.5,"1,250.25",3\n4.75,0,6.5\n2,8.125,1',
        '"0,5","1250,25",3\n"4,75",0,"6,5"\n2,"8,125",1',
        "Dose map, 2024\n\nleft,middle,right\n" + PLAIN + "\nMeasured twice\n",
        "Title,,,\n,,,\n" + PLAIN.replace("\n", ",\n,,,\n"),
        "0,5;1\u202f250,25;3\n4,75;0;6,5\n2;8,125;1",
        "sep=;\n" + PLAIN.replace(",", ";"),
        "site,a,b,c,note\nA,0.5,1250.25,3,\nB,4.75,0,6.5,checked\nC,2,8.125,1,",
        ",10,20,40\nA,0.5,1250.25,3\nB,4.75,0,6.5\nC,2,8.125,1",
        pd.DataFrame(GRID).to_csv(),
        pd.DataFrame(GRID, columns=list("abc")).to_csv(sep=";", decimal=","),
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_cells(read, text):
    assert read(text).tolist() == GRID


def test_a_header_in_a_windows_encoding_does_no_harm(read):
    assert read("größe,b,c\n" + PLAIN, encoding="cp1252").tolist() == GRID


@pytest.mark.parametrize(
    "text",
    [
        "0.5,2,7",
        "0.5\n2\n7",
        "mass\n0.5\n2\n7",
        "\uff10\uff0e\uff15\n2\n7",
        "a,0.5\nb,2\nc,7",
        'Title\n""\nmass\n0.5\n2\n7',
        "mass\nkg\n0.5\n2\n7\n\nMeasured twice",
    ],
)
def test_one_row_or_column_is_one_dimensional(read, text):
    assert read(text).tolist() == [0.5, 2, 7]


@pytest.mark.parametrize(
    ("text", "option", "value", "expected"),
    [
        ("0,5\n2\n1,25", "decimal", ",", [0.5, 2, 1.25]),
        ("mass\n0,5\n2,5\n1,25", "decimal", ",", [0.5, 2.5, 1.25]),
        ("0,5\n2,0\n1,25", "decimal", ".", [[0, 5], [2, 0], [1, 25]]),
        ("1.250;7\n3;2", "decimal", ",", [[1250, 7], [3, 2]]),
        ("1,250;7\n3;2", "decimal", ",", [[1.25, 7], [3, 2]]),
        (pd.DataFrame(GRID).to_csv(index=False), "header", True, GRID),
        ("Sample 1\n0.5\n2\n7", "header", True, [0.5, 2, 7]),
        ("0,1,2\n5,3,1", "header", False, [[0, 1, 2], [5, 3, 1]]),
        ("y/x,0.1,0.2\n0.5,4,2\n0.7,1,3", "header", True, [[4, 2], [1, 3]]),
        (pd.DataFrame(GRID).to_csv(header=False), "index", True, GRID),
        ("x,density\n0.1,5\n0.2,9\n0.3,4", "index", True, [5, 9, 4]),
        ("x,density\n0.3,5\n0.2,9\n0.1,4", "index", True, [5, 9, 4]),
    ],
)
def test_an_ambiguous_table_is_refused_until_an_option_settles_it(
    read, text, option, value, expected
):
    with pytest.raises(ValueError, match=f"--{option}"):
        read(text)
    assert read(text, **{option: value}).tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        "nm,counts\n400,\n401,\n402,",
        "nm\n400\n401\n402",
        "400\n405\n410",
        ",400\n,405\n,410",
        "nm,note\n400,weak\n405,strong\n410,weak",
    ],
)
def test_an_index_alone_is_not_taken_for_the_data(read, text):
    with pytest.raises(ValueError, match=r"no numbers besides its labels.*leave out --index"):
        read(text, index=True)


@pytest.mark.parametrize("text", ["site,count\nA,5\nB,9\nC,4", ",A,5\n,B,9\n,C,4"])
def test_one_column_beside_an_index_of_names_is_the_data(read, text):
    assert read(text, index=True).tolist() == [5, 9, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no numbers"),
        ("1,5,3\n4,,6", "line 2 has an empty"),
        ("1,5,3\n4,6", "line 2 has an empty"),
        (",5,3\n4,1,6", "line 1 starts ''"),
        ('4\n""\n6', "line 2"),
        ("#DIV/0!\n4\n6", "line 1 has '#DIV/0!'"),
        ("1,5,3\n4,about 5,6", "line 2 has 'about 5'"),
        ("1,5,3\n4,10²,6", "line 2 has '10²'"),
        ("10²\n4\n6", "line 1 has '10²'"),
        ("4\n6\n½", "line 3 has '½'"),
        ("<5\n4\n6", "line 1 has '<5'"),
        ("site,count\nA,\nB,4\nC,6", "line 2 has an empty"),
        ("site,count\nA,about 5\nB,4\nC,6", "line 2 has 'about 5'"),
        ("site,count\nA,5\nB,unknown\nC,6\nD,1", "line 3 has 'unknown'"),
        ("site,count\nA,5\nB,4\nC,", "line 4 has an empty"),
        (",mass\nnan,1.5\n1,4\n2,6", "labels is NaN"),
        ("1,5,3\n4,-2,6", "1 negative"),
        ("1,5,3\n4,nan,6", "1 NaN"),
        ("A,1,5\nB,4,2\nTotal,5,7", "line 3 holds totals"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=f"table.CSV.*{cause}"):
        read(text)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=3), elements=st.floats(0, 1e20)),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
)
def test_a_data_frame_survives_the_round_trip(read, values, marks):
    text = pd.DataFrame(values).to_csv(sep=marks[0], decimal=marks[1])
    np.testing.assert_array_equal(read(text, decimal=marks[1]), values)
