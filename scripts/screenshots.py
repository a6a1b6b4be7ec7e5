"""Remake the pictures in docs/images from invented texts: python -m scripts.screenshots"""

import os
import re
import tempfile
import threading
from pathlib import Path

from PIL import Image
from waitress import create_server

from benchmarks.common import start_django
from tests.support.browser import logged_in

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt><title>{}</title>
</titleStmt></fileDesc><profileDesc><correspDesc><correspAction type="sent"><date when="{}"/>
</correspAction></correspDesc><langUsage><language ident="en"/></langUsage></profileDesc>
</teiHeader><text><body>{}</body></text></TEI>"""
PEOPLE = [
    ("Harriet Ashcombe", 1779, 1851, "Botanist; the writer of these letters"),
    ("Thomas Ashcombe", 1748, 1809, "Her father, rector of Wendle"),
    ("Thomas Ashcombe", 1783, 1860, "Her brother, a ship's surgeon"),
    ("Judith Pell", 1761, 1834, "Housekeeper at the rectory"),
    ("Samuel Orde", 1770, 1842, "Engraver of her plates"),
]
LETTERS = {
    "1808-05-02": "<p>{Judith Pell=4} wrote to {Samuel Orde=5}.</p>",
    "1821-09-14": """<p>My dear Cousin,</p><p>{Samuel Orde=5} has sent the first six plates, and
the ferns are better than I dared hope. {Judith Pell=4} declares that she could dust them.</p>
<p>{Thomas Ashcombe} is home at last, very brown, with a chest of seeds that nobody can name. He
will carry the proofs to {Mr. Orde} himself on Monday, if {Mrs. Pell} can be persuaded to part with
him so soon.</p><p>Ever your affectionate {Harriet}</p>""",
}


def write_edition(folder: Path) -> None:
    """A tiny edition with a register of its own. {Name=4} is tagged and linked to entry 4."""

    def tag(name: re.Match[str]) -> str:
        pointer = f' ref="persons.xml#p000{name[2]}"' if name[2] else ""
        return f"<persName{pointer}>{name[1]}</persName>"

    people = "".join(
        f'<person xml:id="p000{n}"><persName>{name}</persName><birth when="{born}"/>'
        f'<death when="{died}"/><note>{note}</note></person>'
        for n, (name, born, died, note) in enumerate(PEOPLE, 1)
    )
    body = f"<text><body><listPerson>{people}</listPerson></body></text>"
    (folder / "persons.xml").write_text(f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{body}</TEI>')
    for date, body in LETTERS.items():
        tagged = re.sub(r"\{(.+?)(?:=(\d))?\}", tag, " ".join(body.split()))
        title = "Sample: Harriet Ashcombe to her cousin"
        (folder / f"{date}.xml").write_text(TEI.format(title, date, tagged))


def main() -> None:
    start_django()
    from django.contrib.auth.models import User

    from annotations.services.imports import importing
    from annotations.services.jobs import runner
    from annotations.services.knowledge.base import knowledge_base
    from annotations.services.projects import demo, projects
    from delicate_web.wsgi import application

    lead = User.objects.create_user("lead", is_staff=True)
    demo.create()
    project = projects.find(demo.NAME)
    knowledge_base().add(entry.record() for entry in project.entities.living())
    edition = projects.create(lead, "Ashcombe letters")
    with tempfile.TemporaryDirectory() as folder:
        write_edition(Path(folder))
        importing.import_paths(None, edition, [Path(folder)])
    runner.drain()
    amendola = project.mentions.filter(surface="Amendola").order_by("document__year", "start")
    letter = project.documents.get(path="1828-lettera.xml")
    scenes = {
        "review": (project, f"mentions/{amendola[0].pk}/", []),
        "group": (project, "group/", ["ArrowDown", "Space"]),
        "document": (project, f"documents/{letter.pk}/", ["Enter"] * 7),
        "edition": (edition, f"documents/{edition.documents.latest('date').pk}/", []),
    }
    server = create_server(application, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    with logged_in(lead, f"http://127.0.0.1:{server.effective_port}") as page:
        page.set_viewport_size({"width": 1200, "height": 660})
        for name, (shown, address, keys) in scenes.items():
            page.goto(f"/p/{shown.slug}/review/{address}")
            for key in keys:
                page.keyboard.press(key)
                page.wait_for_selector("#desk:not([aria-busy])")
            path = IMAGES / f"{name}.png"
            # Nothing runs the jobs that these answers start.
            page.evaluate("document.querySelector('.desk-activity').replaceChildren()")
            page.screenshot(path=path)
            Image.open(path).convert("RGB").quantize(255).save(path, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"DELICATE_HOME": home, "DELICATE_KB": f"{home}/kb"}
        main()
