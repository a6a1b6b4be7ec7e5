import json

import pytest

from linking.records import Office
from linking.wikidata.classes import Classes
from linking.wikidata.items import parse_item

PERSON, GROUP, PLACE, WORK = "Q215627", "Q16334295", "Q27096213", "Q17537576"
PARENTS = {
    "Q101": ["Q102"],
    "Q102": ["Q101", PERSON],
    "Q103": [GROUP],
    "Q104": [PLACE],
    "Q105": ["Q103", "Q104"],
    "Q106": ["Q103", WORK],
    "Q107": ["Q106"],
}


def time(text, precision=11):
    return {
        "snaktype": "value",
        "datavalue": {"value": {"time": f"{text}T00:00:00Z", "precision": precision}},
    }


def link(id):
    return {"snaktype": "value", "datavalue": {"value": {"entity-type": "item", "id": id}}}


def claim(snak, rank="normal", **qualifiers):
    return {"mainsnak": snak, "rank": rank, "qualifiers": qualifiers}


def entity(**claims):
    item = {"id": "Q1", "labels": {"it": {"value": "nome"}}, "aliases": [], "claims": claims}
    return parse_item(item, "it", Classes(lambda ids: PARENTS))


@pytest.mark.parametrize(
    ("text", "precision", "start", "end"),
    [
        ("+1798-06-29", 11, "1798-06-29", "1798-06-29"),
        ("+00000001798-06-29", 10, "1798-06", "1798-06"),
        ("+1798-01-01", 9, "1798", "1798"),
        ("+1798-00-00", 11, "1798", "1798"),
        ("+1712-02-30", 11, "1712-02", "1712-02"),
        ("-0044-03-15", 11, "-0044-03-15", "-0044-03-15"),
        ("+1825-00-00", 8, "1820", "1829"),
        ("+1900-00-00", 7, "1801", "1900"),
        ("+1801-00-00", 7, "1801", "1900"),
        ("-0800-00-00", 7, "-0800", "-0701"),
        ("-13798000000-00-00", 3, None, None),
    ],
)
def test_a_date_says_no_more_than_its_precision(text, precision, start, end):
    parsed = entity(P569=[claim(time(text, precision))], P570=[claim(time(text, precision))])
    assert (parsed.date, parsed.end_date) == (start, end)


def test_the_date_is_the_earliest_of_the_best_statements():
    born = [
        claim(time("+1700-01-01"), "deprecated"),
        claim(time("+1840-01-01")),
        claim(time("+1850-03-01"), "preferred"),
    ]
    vague, later = [claim(time("+1900-00-00", 7))], [claim(time("+1870-01-01"))]
    assert entity(P569=born, P1317=vague, P2031=later).date == "1850-03-01"
    assert (
        entity(P571=[claim(time("-0044-01-01")), claim(time("-0100-01-01"))]).date == "-0100-01-01"
    )
    assert entity(P569=[claim({"snaktype": "somevalue"}, "preferred"), born[1]]).date is None


def test_past_offices_are_kept_beside_the_preferred_one():
    parsed = entity(
        P39=[
            claim(link("Q11"), P580=[time("+1963-12-04")], P582=[time("+1968-00-00", 9)]),
            claim(link("Q12"), "preferred", P582=[{"snaktype": "novalue"}]),
            claim(link("Q13"), "deprecated"),
        ],
        P50=[claim(link("Q21")), claim({"snaktype": "somevalue"})],
    )
    assert parsed.offices == (Office("Q11", "1963-12-04", "1968"), Office("Q12"))
    assert parsed.authors == ("Q21",)


@pytest.mark.parametrize(
    ("classes", "types"),
    [
        (["Q101"], ("PER",)),
        (["Q103", "Q104"], ("LOC", "ORG")),
        (["Q105"], ("LOC", "ORG")),
        (["Q106"], ()),
        (["Q107", "Q104"], ("LOC",)),
        (["Q999"], ()),
    ],
)
def test_types_follow_the_subclass_closure(classes, types):
    assert entity(P31=[claim(link(id)) for id in classes]).types == types


def test_classes_are_asked_for_once_and_an_outage_is_not_remembered():
    asked = []

    def lookup(ids):
        asked.append(ids)
        if len(asked) == 2:
            raise ConnectionError
        return PARENTS

    classes = Classes(lookup)
    with pytest.raises(ConnectionError):
        classes.types(["Q105"])
    assert classes.types(["Q105"]) == ("LOC", "ORG")
    assert classes.types(["Q104"]) == ("LOC",)
    assert asked[2:] == [["Q105"], ["Q103", "Q104"]]


def test_recorded_replies(shared_data):
    def parsed(name):
        reply = json.loads((shared_data / "wikidata" / "api" / name).read_bytes())
        return [
            parse_item(item, "it", Classes(lambda ids: {})) for item in reply["entities"].values()
        ]

    (adams,) = parsed("entitydata-Q42-2025-mul-only.json")
    assert (adams.label, adams.types) == ("Douglas Adams", ("PER",))
    assert (adams.date, adams.end_date) == ("1952-03-11", "2001-05-11")
    assert "Douglas Noël Adams" in adams.aliases
    assert parsed("wbgetentities-deleted-missing.json") == [None]
