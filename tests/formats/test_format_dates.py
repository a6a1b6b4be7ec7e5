import pytest

from annotations.formats.core.dates import DateError, column_order, date_key, parse_date

SPELLINGS = {
    "1816-12-09": [
        "1816-12-09", "18161209", "9. Decembre 1816.", "09.12.1816", "[9. 12. 1816?]",
        "9 X.bre 1816",
        "December 9th, 1816", "1816/12/09", "9-Dec-1816", "1816-12-09T10:00:00Z", "1816-12-9",
        "1816-12-09 00:00:00", "1816 dicembre 9", "9.XII.1816", "le 9 décembre 1816", "9 Dez. 1816",
        "on or about Monday, 9 December 1816", "Recanati, 9 dicembre 1816", "9 decembris MDCCCXVI",
    ],
    "1816-12-25": ["25/12/1816", "12/25/1816", "25-12-1816", "12/25/1816 12:00 AM"],
    "1816-03": ["1816-03", "März 1816", "03/1816", "1816-03-00"],
    "1660": ["1660.", "c. 1660", "ca. 1660", "circa 1660", "1660.0", "M. DC. LX.", "A.D. 1660"],
    "1882": ["1,882", "1 882", "1\u202f882", "1'882"],
    "0198": ["198 CE", "198", "198 d.C."],
    "-0044-03-15": ["-0044-03-15", "15 March 44 BC", "15 marzo 44 a.C."],
    "-0044": ["-44", "44 BCE", "44 v. Chr.", "44 av. J.-C."],
    "1816/1817": ["1816-17", "1816–1817", "1816/17", "1816/1817", "between 1816 and 1817"],
    "1816-10/1817-02": ["1816-10/1817-02", "1816-10 - 1817-02", "Oct. 1816 to Feb. 1817"],
    "1816-12-09/1817": ["1816-12-09 – 1817", "1816-12-09/1817"],
    "1899/1900": ["1899-1900"],
    "1816-05-09/1816-05-12": ["9-12 May 1816", "1816-05-09/1816-05-12", "1816-05-09 - 1816-05-12"],
    "1816-05/1816-06": ["May–June 1816"],
    "1288-09-24/1289-09-24": ["1288 settembre 24 – 1289 settembre 24"],
    "-0500/-0451": ["500—451 BCE", "-0500/-0451"],
    "-0027/0014": ["27 BC - 14 AD"],
    "1801/1900": ["19th century", "sec. XIX", "XIXe siècle", "19. Jh.", "Ottocento"],
    "-0500/-0401": ["5th century BC"],
    "1820/1829": ["1820s", "182x"],
}  # fmt: skip


@pytest.mark.parametrize(("iso", "text"), [(i, t) for i, ts in SPELLINGS.items() for t in ts])
def test_spellings(iso, text):
    assert "/".join(filter(None, parse_date(text))) == iso


@pytest.mark.parametrize("text", ["", " ", "unknown", "s.d.", "n/a", "?", "o. J."])
def test_unknown(text):
    assert parse_date(text) is None


@pytest.mark.parametrize(
    "text",
    ["soon", "1816-02-30", "31/31/1816", "9/12/16", "45123", "1820-1810", "after 1816", "0000"],
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(DateError, match=text):
        parse_date(text)


def test_day_and_month_are_never_guessed():
    with pytest.raises(DateError, match="day or the month"):
        parse_date("01/02/1816")
    assert parse_date("01/02/1816", "dmy").start == "1816-02-01"
    assert parse_date("01/02/1816", "mdy").start == "1816-01-02"


def test_a_column_settles_the_order():
    assert column_order(["01/02/1816", "25/02/1816", "1816", ""]) == "dmy"
    assert column_order(["01/02/1816", "02/25/1816"]) == "mdy"
    assert column_order(["01/02/1816"]) is None
    assert column_order(["25/02/1816", "02/25/1816"]) is None


def test_dates_sort_across_the_era():
    dates = ["-0500", "-0044-03-15", "-0044-04", "0014", "1816-01-02"]
    assert sorted(dates[2:] + dates[:2], key=date_key) == dates


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("44-43 BC", ("-0044", "-0043")),
        ("44/43 a.C.", ("-0044", "-0043")),
        ("5-12 AD", ("0005", "0012")),
    ],
)
def test_a_range_of_short_years_takes_its_era(text, dates):
    assert parse_date(text) == dates
