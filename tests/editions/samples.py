"""Small editions, written for these tests."""

WIKIDATA = "http://www.wikidata.org/entity/"
COLUMNS = "doc_id,start_pos,end_pos,surface,type,identifier"


def tei(body, lists="", profile="", title="Sample"):
    """`lists` goes into the source description; a body without tags becomes one paragraph."""
    body = body if body.startswith(("<p>", "<list")) else f"<p>{body}</p>"
    profile = f"<profileDesc>{profile}</profileDesc>" if profile else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<TEI xmlns="http://www.tei-c.org/ns/1.0">\n'
        f"<teiHeader><fileDesc><titleStmt><title>{title}</title></titleStmt>\n"
        "<publicationStmt><p>A sample.</p></publicationStmt>\n"
        f"<sourceDesc>{lists or '<p>Born digital.</p>'}</sourceDesc></fileDesc>"
        f"{profile}</teiHeader>\n"
        f"<text><body>\n{body}\n</body></text>\n</TEI>\n"
    )


def people(*entries):
    """Each entry is an id, a name, and any further markup."""
    listed = "".join(
        f'<person xml:id="{id}"><persName>{name}</persName>{"".join(more)}</person>'
        for id, name, *more in entries
    )
    return f"<listPerson>{listed}</listPerson>"


def written(date):
    return f'<creation><date when="{date}"/></creation>'


def register(*lists, title="Register"):
    """A register file. Each list is its element's name, followed by its entries."""
    body = "\n".join(
        f"<{name}>" + "".join(f"\n  {entry}" for entry in entries) + f"\n</{name.split()[0]}>"
        for name, *entries in lists
    )
    return tei(body, title=title)


def person(id, name, *more):
    children = "".join(f"\n    {child}" for child in (f"<persName>{name}</persName>", *more))
    return f'<person xml:id="{id}">{children}\n  </person>'


def place(id, name, *more):
    return person(id, name, *more).replace("persName", "placeName").replace("person", "place")


def gnd(number):
    return f'<idno type="GND">{number}</idno>'
