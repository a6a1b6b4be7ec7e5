"""Which image shows which page, and the viewer beside the desk."""

import io
from dataclasses import astuple

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from PIL import Image, ImageColor

from annotations.models.publishing import FacsimileSettings
from annotations.services.facsimiles import pages, settings, uploads
from annotations.services.projects import archive_reading, projects
from linking.errors import DelicateError
from tests.accessibility import assert_accessible, logged_in_page
from tests.publishing.image_server import picture, serving
from tests.support.installation import wait_for

SURFACES = """<facsimile xml:base="https://img.example/a/">
  <surface xml:id="s1"><graphic url="1-small.jpg" rend="thumbnail"/><graphic url="1.tif"/>
    <graphic url="1.jpg"/><zone xml:id="z1"/></surface>
  <surface start="#b2"><graphic xml:id="g2" url="2.jpg"/></surface></facsimile>"""
PREFIX = """<listPrefixDef><prefixDef ident="img" matchPattern="(.+)"
  replacementPattern="https://img.example/a/$1.jpg"/></listPrefixDef>"""


@pytest.mark.parametrize(
    ("first", "second", "before"),
    [
        ('facs="#s1"', 'facs="#g2"', SURFACES),
        ('facs="#z1 #s1"', 'xml:id="b2"', SURFACES),
        ("", "", SURFACES),
        ('facs="img:1"', 'facs="https://img.example/a/2.jpg"', PREFIX),
    ],
)
def test_the_ways_in_which_tei_names_an_image(write, first, second, before):
    document = write(f"<p><pb {first}/>Uno <pb {second}/>due</p>", before=before)
    found = [page.address for page in pages.of(document).pages]
    assert found == ["https://img.example/a/1.jpg", "https://img.example/a/2.jpg"]


def test_a_note_is_on_the_page_of_its_call(write):
    document = write('<p><pb facs="a"/>Uno<note>Nota</note> <pb facs="b"/>due</p>')
    text = document.current.text
    assert pages.of(document).turns == ((0, 0), (text.index("due"), 1), (text.index("Nota"), 0))
    assert not pages.of(write('<p><pb n="1"/>Uno <pb facs="#nowhere"/>due</p>')).pages


def test_the_pattern_makes_addresses_and_allows_its_host(write, project):
    document = write('<p><pb n="1r" facs="scans/Forlì 1&amp;.TIF"/>Uno</p>', "box/L7.xml")
    assert pages.of(document).pages[0].address == ""
    settings.change(None, project, "https://Img.example:443/{document}/{name}?f={path}#page={page}")
    assert pages.of(document).pages[0].address == (
        "https://Img.example:443/L7/Forl%C3%AC%201%26?f=scans/Forl%C3%AC%201%26.TIF#page=1"
    )
    assert settings.allowed_hosts(project) == ["https://img.example"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"pattern": "https://img.example/"},
        {"pattern": "https://img.example/{nome}"},
        {"pattern": "https://{name}/x"},
        {"pattern": "javascript:{name}"},
        {"hosts": ["*"]},
        {"hosts": ["img.example; script-src *"]},
        {"hosts": ["ftp://img.example"]},
    ],
)
def test_bad_settings_are_refused(project, wrong):
    with pytest.raises(DelicateError):
        settings.change(None, project, **wrong)
    assert not FacsimileSettings.objects.exists()


def test_only_the_desk_of_that_project_admits_a_host(write, project, client, lead):
    document = write("<p>Uno</p>")
    other = write("<p>Uno</p>", into=projects.create(lead, "Diaries"))
    FacsimileSettings.objects.create(project=project, hosts=["https://img.example", "x; y"])
    client.force_login(lead)

    def policy(path):
        return client.get(path).headers["Content-Security-Policy"]

    desk = policy(f"/p/letters/review/documents/{document.pk}/")
    assert "data: https://img.example; connect-src 'self' https://img.example; object" in desk
    assert "example" not in policy("/p/letters/") + policy(
        f"/p/diaries/review/documents/{other.pk}/"
    )


def test_an_upload_is_found_by_its_name_and_folder(write, project, tmp_path):
    for path in ("1816/001.png", "1817/001.png", "FORLI\u0300.png"):
        (tmp_path / "scans" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "scans" / path).write_bytes(picture("red", (2, 2)))
    call_command("import_images", "Letters", tmp_path / "scans")
    body = '<p><pb facs="001.tif"/>a <pb facs="../1816/001"/>b <pb facs="img/forlì.jpg"/>c</p>'

    def shown(document):
        paths = dict(document.project.images.values_list("pk", "path"))
        return [paths.get(page.image) for page in pages.of(document).pages]

    assert shown(write(body, "1817/a.xml")) == ["1817/001.png", "1816/001.png", "FORLÌ.png"]
    assert shown(write(body, "1818/a.xml"))[0] is None, "either could be the wrong page"
    call_command("export_project", "Letters", tmp_path / "a.zip")
    copy = archive_reading.read(tmp_path / "a.zip", "Copy")
    assert shown(copy.documents.get(path="1817/a.xml"))[0] == "1817/001.png"


def test_only_pictures_are_stored(project):
    files = {"a.svg": b"<svg onload='x()'/>", "b.jpg": b"", "c.tif": picture("red", format="TIFF")}
    files |= {f"d.{kind}": picture("red", (2, 2), kind) for kind in ("JPEG", "GIF", "WEBP")}
    done = uploads.store(None, project, [(name, io.BytesIO(data)) for name, data in files.items()])
    assert (done.added, [refusal[:5] for refusal in done.refused]) == (3, [*list(files)[:3]])
    assert astuple(uploads.store(None, project, [("d.GIF", io.BytesIO(files["d.GIF"]))])) == (
        0,
        1,
        [],
    )


def test_pages_and_the_api_are_guarded_by_role(write, client, project, lead, editor, viewer):
    document, api = write('<p><pb facs="1.jpg"/>Uno</p>'), "/api/projects/letters"

    def changes():
        image = SimpleUploadedFile("1.png", picture("red", (2, 2)))
        return [
            client.post(f"{api}/images/", {"files": image}).status_code,
            client.patch(
                f"{api}/facsimiles/settings/", {"hosts": ["a.example"]}, "application/json"
            ).status_code,
            client.post("/p/letters/facsimiles/allow/", {"host": "b.example"}).status_code,
            client.post("/p/letters/facsimiles/upload/").status_code,
            client.get("/p/letters/facsimiles/").status_code,
        ]

    client.force_login(editor)
    assert changes() == [403] * 5
    client.force_login(lead)
    assert changes() == [200, 200, 302, 302, 200]
    assert settings.allowed_hosts(project) == ["https://a.example", "https://b.example"]
    client.force_login(viewer)
    [page] = client.get(f"{api}/facsimiles/pages/?document={document.pk}").json()["pages"]
    addresses = [f"{api}/images/{page['image']}/", f"/p/letters/facsimiles/images/{page['image']}/"]
    assert {client.get(address).headers["Content-Type"] for address in addresses} == {"image/png"}
    assert client.delete(addresses[0]).status_code == 403
    project.memberships.filter(user=viewer).delete()
    assert {client.get(address).status_code for address in addresses} == {404}


def wait_for_colour(page, name):
    def shown():
        image = Image.open(io.BytesIO(page.locator("#facsimile [data-image]").screenshot()))
        middle = image.convert("RGB").getpixel((image.width // 2, image.height * 2 // 3))
        return all(abs(a - b) < 9 for a, b in zip(middle, ImageColor.getrgb(name), strict=True))

    wait_for(shown, f"the {name} page", 30)


def test_the_viewer_follows_the_name(write, browser, live_server, client, project, lead):
    with serving() as server:
        host = server.address
        sources = {
            "olive": "uploaded.jpg",
            "teal": "teal.tif",
            "navy": f"{host}/iiif/2/navy",
            "gold": f"{host}/iiif/3/gold/full/max/0/default.jpg",
            "purple": f"{host}/plain/purple.png",
            "maroon": f"{host}/plain/maroon",
            "lime": f"{host}/2/manifest#page=2",
            "blue": f"{host}/3/manifest#canvas={host}/canvas/blue",
        }
        breaks = [*sources.values(), f"{host}/missing.png", f"{host}/stalls/info.json", ""]
        body = "".join(f'<pb facs="{facs}"/><persName>Nome</persName> e ' for facs in breaks)
        document = write(f"<p>{body}</p>")
        uploads.store(lead, project, [("uploaded.png", io.BytesIO(picture("olive")))])
        page = logged_in_page(browser, live_server, client, lead)
        page.goto(f"/p/letters/review/documents/{document.pk}/")
        wait_for_colour(page, "olive")
        page.get_by_label("Next page").click()
        page.get_by_text("There is no image of “teal.tif” yet.").wait_for()
        page.get_by_label("Next page").click()
        page.get_by_text(f"A lead has to allow images from {host} first.").wait_for()
        assert not server.asked
        assert_accessible(page)

        page.get_by_text("Set up the images").click()
        page.get_by_role("button", name="Allow this host").click()
        page.get_by_label("Address of an image").fill(f"{host}/iiif/3/{{name}}/info.json")
        page.get_by_role("button", name="Save").click()
        page.get_by_text(f"{host}/iiif/3/teal/info.json").or_(page.get_by_text("Saved.")).wait_for()
        page.set_viewport_size({"width": 1400, "height": 800})
        page.goto(f"/p/letters/review/documents/{document.pk}/")
        for colour in sources:
            wait_for_colour(page, colour)
            page.keyboard.press("ArrowDown")
        for notice in ("This image could not be loaded.", "Loading…"):
            page.locator("#facsimile").get_by_text(notice).wait_for()
            page.locator("#facsimile [data-image]").click()
            page.keyboard.press("i")
        page.get_by_text("The file names no image for this page.").wait_for()
        assert project.mentions.filter(state="unidentifiable").count() == 2
        page.keyboard.press("v")
        page.locator("#facsimile").wait_for(state="hidden")
        assert [fault for fault in page.faults if not fault.startswith(host)] == []
