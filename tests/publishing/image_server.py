"""An image server on loopback: IIIF Image API 2.1 and 3.0, Presentation 2.1 and 3.0, plain files.

The image NAME is all of one colour, which is its name, so a test can tell what the viewer shows.
"""

import io
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

WIDTH, HEIGHT = 600, 800
CANVASES = ["red", "lime", "blue"]


def picture(colour, size=(WIDTH, HEIGHT), format="PNG"):
    Image.new("RGB", size, colour).save(out := io.BytesIO(), format)
    return out.getvalue()


def information(base, version):
    common = {
        "@context": f"http://iiif.io/api/image/{version}/context.json",
        "protocol": "http://iiif.io/api/image",
        "width": WIDTH,
        "height": HEIGHT,
        "tiles": [{"width": 512, "scaleFactors": [1, 2]}],
    }
    if version == "2":
        return common | {"@id": base, "profile": ["http://iiif.io/api/image/2/level1.json"]}
    return common | {"id": base, "type": "ImageService3", "profile": "level1"}


def manifest(host, version):
    def canvas(colour):
        id, service = f"{host}/canvas/{colour}", f"{host}/iiif/{version}/{colour}"
        whole = f"{service}/full/max/0/default.jpg"
        if version == "2":
            resource = {"@id": whole, "@type": "dctypes:Image", "service": {"@id": service}}
            painting = {"motivation": "sc:painting", "resource": resource, "on": id}
            return {"@id": id, "@type": "sc:Canvas", "images": [painting]}
        body = {"id": whole, "type": "Image", "service": [{"id": service, "type": "ImageService3"}]}
        painting = {"type": "Annotation", "motivation": "painting", "body": body, "target": id}
        page = {"type": "AnnotationPage", "items": [painting]}
        return {"id": id, "type": "Canvas", "items": [page]}

    canvases = [canvas(colour) for colour in CANVASES]
    if version == "2":
        return {"@type": "sc:Manifest", "sequences": [{"canvases": canvases}]}
    return {"type": "Manifest", "items": canvases}


def _size(region, size):
    width, height = (WIDTH, HEIGHT) if region == "full" else map(int, region.split(",")[2:])
    if size in ("full", "max"):
        return width, height
    across, down = size.split(",")
    return int(across), int(down or round(height * int(across) / width))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        host = self.server.address
        if match := re.fullmatch(r"(/iiif/([23])/[a-z]+)/info\.json", self.path):
            self.describe(information(host + match[1], match[2]))
        elif match := re.fullmatch(r"/iiif/[23]/([a-z]+)/(.+)/(.+)/0/default\.jpg", self.path):
            self.reply(picture(match[1], _size(match[2], match[3]), "JPEG"), "image/jpeg")
        elif match := re.fullmatch(r"/([23])/manifest", self.path):
            self.describe(manifest(host, match[1]))
        elif match := re.fullmatch(r"/plain/([a-z]+)(\.png)?", self.path):
            self.reply(picture(match[1]), "image/png")
        elif self.path.startswith("/stalls/"):
            self.server.closing.wait()
        else:
            self.send_error(404)

    def describe(self, description):
        """Descriptions may be read from any origin. Images are sent without that leave."""
        self.reply(json.dumps(description).encode(), "application/ld+json", "*")

    def reply(self, body, media_type, origin=None):
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        if origin:
            self.send_header("Access-Control-Allow-Origin", origin)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.asked, server.closing = [], threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
