"""A worker on another machine shares only the database, the broker and a copy of the base."""

import copy
import shutil

import pytest

from linking.records import Entity
from tests.support.installation import everything, finish, idle, wait_for
from tests.support.stand_in import Reply
from tests.support.wikidata_server import WikidataServer

LIVE = [
    Entity("Q172599", "Giacomo Leopardi", (), "poeta", ("PER",), "1798", "1837", 80),
    Entity("Q90", "Parigi", (), "capitale della Francia", ("LOC",), sitelinks=300),
]
LETTER = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p><persName>Leopardi</persName>
è a <placeName>Roma</placeName>.</p></body></text></TEI>"""
SHELL = "project = Project.objects.get(); "
ADD_A_MODEL = SHELL + (
    "from annotations.services.suggestions import versions as v; "
    "trained = v.add(project, v.Kind.RANKER, v.ranker(project).save, reason='A copy.'); "
    "v.activate(None, project, v.Kind.RANKER, trained)"
)


@pytest.fixture
def machines(site, tmp_path):
    """The first has all but the heavy worker, and the second has that alone."""
    if not site.postgres:
        pytest.skip("SQLite serves one machine")
    with WikidataServer(LIVE) as wikidata:
        site.env["DELICATE_WIKIDATA_API"] = wikidata.api
        (tmp_path / "base.csv").write_text("id,label,type\nQ220,Roma,LOC\n")
        site.run("build_kb", tmp_path / "base.csv", "--no-vectors")
        other = copy.copy(site)
        other.home = tmp_path / "other"
        shutil.copytree(site.home / "kb", other.home / "kb")
        other.env = site.env | {"DELICATE_HOME": str(other.home), "DELICATE_KB": ""}
        other.commands = {"heavy": site.commands.pop("heavy")}
        yield site, other, wikidata


def test_two_homes_share_items_models_and_the_limiter(machines):
    site, other, wikidata = machines
    api = site.api(site.members("letters", {"lead": "lead"})["lead"], "letters")
    site.run("wikidata", "on", "operator@example.org")
    site.start()
    other.start("heavy")

    finish(api, api.post("documents/", files={"files": ("letter.xml", LETTER)}))
    wait_for(
        lambda: [m["suggested"] for m in everything(api, "mentions/")] == ["Q172599", "Q220"],
        "the other machine to offer what this one fetched",
    )

    site.run("shell", "-v0", "-c", ADD_A_MODEL)
    wait_for(lambda: list(other.home.glob("models/*.npz")) and idle(api), "the model to be used")
    scored = site.run("shell", "-v0", "-c", "print(Suggestion.objects.filter(model=None).count())")
    assert scored.strip() == "0"

    site.kill("light")
    other.run("shell", "-v0", "-c", SHELL + "project.entities.create(label='x', qid='Q90')")
    other.run("wikidata", "resolve", "letters")
    found = api.get("search/local/", params={"q": "Parigi"}).raise_for_status().json()
    assert "capitale della Francia" in str(found), "the web process has what the other fetched"

    wikidata.script.append(Reply(status=429, headers={"Retry-After": "3600"}))
    wikidata.requests.clear()
    for machine in (site, other):
        with pytest.raises(RuntimeError, match="fewer requests"):
            machine.run("wikidata", "refresh", "letters")
    assert len(wikidata.requests) == 1
    assert not everything(api, "jobs/", status="failed")
