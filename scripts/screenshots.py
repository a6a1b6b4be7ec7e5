"""Remake the pictures in docs/images from the demo project: python -m scripts.screenshots"""

import os
import tempfile
import threading
from pathlib import Path

from PIL import Image
from waitress import create_server

from benchmarks.common import start_django
from tests.support.browser import logged_in

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def main() -> None:
    start_django()
    from django.contrib.auth.models import User

    from annotations.services.jobs import runner
    from annotations.services.knowledge.base import knowledge_base
    from annotations.services.projects import demo, projects
    from delicate_web.wsgi import application

    lead = User.objects.create_user("lead", is_staff=True)
    demo.create()
    project = projects.find(demo.NAME)
    knowledge_base().add(entry.record() for entry in project.entities.living())
    runner.drain()
    amendola = project.mentions.filter(surface="Amendola").order_by("document__year", "start")
    letter = project.documents.get(path="1828-lettera.xml")
    scenes = {
        "review": (f"mentions/{amendola[0].pk}/", []),
        "group": ("group/", ["ArrowDown", "Space"]),
        "document": (f"documents/{letter.pk}/", ["Enter"] * 7),
    }
    server = create_server(application, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    with logged_in(lead, f"http://127.0.0.1:{server.effective_port}") as page:
        page.set_viewport_size({"width": 1200, "height": 660})
        for name, (address, keys) in scenes.items():
            page.goto(f"/p/{project.slug}/review/{address}")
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
