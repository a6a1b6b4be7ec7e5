import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.formats.tables import corpus, eneide
from linking.errors import DelicateError
from linking.records import Document, Mention
from linking.tables import read_table, write_table


def cells(data, warn=pytest.fail):
    return [
        (row["id"], row["full_name"]) for row in read_table(data, ["id"], name="t.csv", warn=warn)
    ]


@pytest.mark.parametrize(
    "text",
    [
        'id,full_name\n1,"Monti, V."\n2,Stella\n',
        "\ufeffID;Full Name\r\n1;Monti, V.\r\n2;Stella",
        "Full-name\tId\rMonti, V.\t1\r\r\t\rStella\t2\r",
        'People, first list\n\nid, full name\n1, "Monti, V."\n2, Stella\n',
        "sep=;\nid;full_name;;\n1;Monti, V.;;\nid;full_name;;\n2;Stella;;\n",
    ],
)
def test_tables_read_alike_however_they_were_saved(text):
    assert cells(text.encode()) == [("1", "Monti, V."), ("2", "Stella")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "t.csv: the file is empty"),
        (b"name\nMonti\n", "no header row with the column id"),
        (b"id,ID\n1,2\n", "two columns are “id”"),
        (b"id,full_name\n1,M\xfcller\n", "line 2: this is not UTF-8"),
        (b'id,full_name\n1,"Monti\n2,Stella\n', "line 2: a quote is never closed"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(data, message):
    with pytest.raises(DelicateError, match=message):
        cells(data)


def test_a_bad_row_is_reported_and_a_huge_cell_is_read():
    warnings, long = [], "x" * 300_000
    data = f'id,full_name\n1,Monti, V.\n2,"a"b\n3,{long}\n'.encode()
    assert cells(data, warnings.append) == [("3", long)]
    assert [warning[:13] for warning in warnings] == ["t.csv, line 2", "t.csv, line 3"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("'=+-@\t\r\n\", ;1a\ufeff", max_size=6))
def test_any_cell_comes_back_unchanged(cell):
    (row,) = read_table(write_table(["id", "cell"], [["1", cell]]), ["id"])
    assert row.cells["cell"] == cell


def test_formulas_are_disarmed_and_early_dates_are_not():
    written = write_table(["a", "b", "c"], [["=1+1", "-2+3", "-0044-03-15"]])
    assert written.endswith(b"'=1+1,'-2+3,-0044-03-15\r\n")


ROWS = b"""Surface,doc_id,start_pos,end_pos,type,identifier,status
Roma,d,1,5,worship-place,q220 ,
Monti,d,7,12,MISC,nil,automatic
Monti,d,6,11,PER,Q1,
Roma,d,1,5,LOC,Q2,
Roma,other,1,5,LOC,Q2,
oma,d,2,5,LOC,Q2,maybe
"""


def test_annotations_that_do_not_fit_their_text_are_reported_not_mended():
    warnings = []
    rows = eneide.read_annotations(
        ROWS, {"d": " Roma\r\nMonti"}, name="a.csv", warn=warnings.append
    )
    assert [(r.surface, r.type, r.identifier, r.status) for r in rows] == [
        ("Roma", "LOC", "Q220", "validated"),
        ("Monti", "WORK", "NIL", "automatic"),
    ]
    causes = ["not “Monti”", "an earlier row", "no document “other”", "status “maybe”"]
    assert all(cause in warning for cause, warning in zip(causes, warnings, strict=True))


def test_identifiers_can_be_left_unread():
    rows = eneide.read_annotations(ROWS, {"d": " Roma\r\nMonti"}, identifiers=False)
    assert [row.mention().answer for row in rows] == [None, None, None]


def test_an_ambiguous_date_is_unknown_unless_its_column_settles_it():
    warnings, table = [], b"doc_id,text,publication_date\na,x,01/02/1816\n"
    assert eneide.read_paragraphs(table, warn=warnings.append)[0].date is None
    assert "line 2" in warnings[0]
    assert eneide.read_paragraphs(table + b"b,y,25/02/1816\n")[0].date == "1816-02-01"


def test_splits_have_one_spread_of_dates():
    documents = [Document(str(n), "x", date=str(1821 + n % 3)) for n in range(300)]
    splits = corpus.split(documents)
    for name, share in {"train": 70, "dev": 15, "test": 15}.items():
        years = [document.date for document in splits[name]]
        assert [years.count(year) for year in ("1821", "1822", "1823")] == [share] * 3
    assert corpus.split(documents[::-1]) == splits


def test_the_length_filter_drops_outliers():
    name = (Mention(0, 1, "PER", "E7"),)
    documents = [Document(str(n), "a b " * (500 if n == 0 else 5), name) for n in range(21)]
    for length_filter, train in ((False, "15"), (True, "14")):
        files = dict(corpus.files(documents, length_filter))
        first = next(iter(read_table(files["statistics.csv"], ["split"])))
        assert (first["documents"], first["per"], first["nil"]) == (train,) * 3


def test_statistics_agree_with_the_papers_tables(shared_data):
    folder = shared_data / "eneide" / "DZ"
    splits = {
        name: eneide.read_corpus(
            folder / f"paragraphs_{name}.csv", folder / f"annotations_{name}.csv"
        )
        for name in ("train", "dev")
    }
    assert [row[:-1] for row in corpus.count(splits)] == [
        ("train", 735, 2935, 1661, 488, 0, 786, 182, 623),
        ("dev", 157, 727, 375, 149, 0, 203, 74, 276),
    ]
