"""The register's places as GeoJSON (RFC 7946)."""

from collections.abc import Iterator

import orjson
from django.db.models import Count, Max, Min

from annotations.formats.core.pointers import address
from annotations.models import Project
from annotations.services.publishing import links, publication

_NEVER_NAMED = {"mentions": 0, "documents": 0, "first_year": None, "last_year": None}


def files(project: Project, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    about, identifiers = publication.of(project), links.identifiers(project)
    placed = project.entities.living().filter(latitude__isnull=False, longitude__isnull=False)
    rows = links.linked(project).values("entity").order_by()
    named = {
        row["entity"]: {name: value for name, value in row.items() if name != "entity"}
        for row in rows.annotate(
            mentions=Count("*"),
            documents=Count("document", distinct=True),
            first_year=Min("document__year"),
            last_year=Max("document__year"),
        )
    }
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [entry.longitude, entry.latitude]},
            "properties": {
                "name": entry.label,
                "id": entry.own_id or None,
                "description": entry.description,
                **named.get(entry.pk, _NEVER_NAMED),
                "identifiers": [address(pointer) for pointer in identifiers[entry.pk]],
                # The index lists only the places that the texts name.
                "url": publication.entry_address(about, entry)
                if entry.pk in named or (about.entry_pattern and entry.own_id)
                else None,
            },
        }
        for entry in placed.order_by("label", "pk").iterator()
    ]
    unplaced = project.entities.living().filter(type="LOC", latitude=None)
    if missing := sum(pk in named for pk in unplaced.values_list("pk", flat=True)):
        notes.append(f"Places that are left out, since the register gives no <geo>: {missing:,}.")
    collection = {"type": "FeatureCollection", "features": features}
    yield "places.geojson", orjson.dumps(collection, option=orjson.OPT_INDENT_2) + b"\n"
