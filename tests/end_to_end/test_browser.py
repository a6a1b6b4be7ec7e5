"""The whole loop in Chromium, with the real server, broker and workers."""

import re
import zipfile
from collections import Counter

from lxml import etree
from playwright.sync_api import expect

from tests.support.installation import everything, idle, wait_for
from tests.support.samples import DEMO

PATIENCE = 180_000
ADDRESS = r"http://www\.wikidata\.org/entity/(Q\d+)"


def links_in(tei):
    """The QIDs that names reach through the entries of the letter's own lists."""
    tree = etree.fromstring(tei)
    return Counter(
        qid
        for pointer in tree.xpath("//@ref")
        for idno in tree.xpath("//*[@xml:id=$id]/*[@type='wikidata']", id=pointer.lstrip("#"))
        for qid in re.findall(ADDRESS, idno.text)
    )


def only_gained(source, exported):
    """Every byte of the source is still there, in order, but a name's tag follows its entry."""
    rest = iter(exported)
    return all(byte in rest for byte in re.sub(rb"(</?)(pers|place|org)Name", rb"\1", source))


def test_upload_review_retrain_and_download(browser, site, shared_data):
    letters = sorted((shared_data / "editions" / "tei").glob("leopardi-letters__*"))
    site.run("build_kb", DEMO / "entities.csv", "--no-vectors")
    site.start()
    page = browser.new_page(base_url=site.address)
    page.set_default_timeout(PATIENCE)

    page.goto(re.search(r"/setup/\S+", site.run("account_link"))[0])
    page.fill("[name=username]", "lead")
    for field in page.locator("[type=password]").all():
        field.fill("a phrase that is long enough")
    page.click("text=Create the account")
    page.fill("[name=name]", "Leopardi")
    page.click("text=Create the project")
    page.click("text=Upload files")
    page.set_input_files("#files", letters)
    page.click("#upload button.primary")
    page.wait_for_url(re.compile(r"/\d+/$"))
    api = site.api(site.members("leopardi", {"observer": "lead"})["observer"], "leopardi")
    wait_for(lambda: idle(api), "the workers")
    assert len(everything(api, "documents/")) == 5

    page.goto("/p/leopardi/review/queue/?order=certain")
    chosen = {}

    def press(key, links):
        token = page.input_value("[name=token]")
        mention = int(page.input_value("[name=seen]").partition(":")[0])
        if links:
            chosen[mention] = page.get_attribute(".pick >> nth=0", "value").removeprefix("link:")
        page.keyboard.press(key)
        expect(page.locator("[name=token]")).not_to_have_value(token, timeout=PATIENCE)
        if page.locator(".question").count():
            # The register has a like entry without a QID: say that this is someone else.
            press("e", links=False)

    for key in ("Enter", "1", "1", "1"):
        press(key, links=True)
    for query, label, qid in [("canova", "Antonio Canova", "Q5547"), ("q90", "Parigi", "Q90")]:
        page.keyboard.press("/")
        page.fill("#query", query)
        hit = page.locator(f"#results[data-query={query}] .chosen")
        expect(hit).to_contain_text(label, timeout=PATIENCE)
        mention = int(page.input_value("[name=seen]").partition(":")[0])
        press("Enter", links=False)
        chosen[mention] = qid
    for key in "1usx":
        press(key, links=False)

    page.click("nav >> text=Model")
    page.click("text=Retrain now")
    page.wait_for_selector("text=Decisions learned from")

    page.click("nav >> text=Export")
    page.click("text=Check and export TEI")
    with page.expect_download() as download:
        page.click("a.button:has-text('.zip')")
    paths = {document["id"]: document["path"] for document in everything(api, "documents/")}
    expected = {letter.name: Counter() for letter in letters}
    for pk, key in chosen.items():
        if key.startswith("Q"):
            expected[paths[api.get(f"mentions/{pk}/").json()["mention"]["document"]]][key] += 1
    assert sum(links.total() for links in expected.values()) >= 2
    with zipfile.ZipFile(download.value.path()) as edition:
        for letter in letters:
            exported = edition.read(letter.name)
            assert links_in(exported) == expected[letter.name]
            assert only_gained(letter.read_bytes(), exported)
