"""The formats of export that are made from the links, rather than from the edition's files."""

from collections.abc import Iterator

from annotations.models import Project
from annotations.services.publishing import beacon, cmif, geojson, name_index
from linking.progress import Progress

FORMATS = {"index": "Index of names", "cmif": "CMIF", "beacon": "BEACON", "geojson": "GeoJSON"}


def files(
    project: Project, format: str, notes: list[str], progress: Progress
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and bytes. `notes` gains what the lead should know of them."""
    match format:
        case "index":
            return name_index.files(project, progress)
        case "cmif":
            return cmif.files(project, notes, progress)
        case "beacon":
            return beacon.files(project, notes)
    return geojson.files(project, notes)
