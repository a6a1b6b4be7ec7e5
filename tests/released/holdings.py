"""What a project holds, without row numbers.

The release described its own project with this, in `holdings.json`. When a field is renamed or
moved, change how it is read here, and never that file.
"""

import hashlib
import json
import re

from django.apps import apps

# For each table: the way to its project, and what is read of each row.
DESCRIBED = {
    "Project": ("pk", "language pointers write_resp write_cert retrain_after"),
    "Document": (
        "project",
        "path title format date date_end date_fixed complete current__number correspondents",
    ),
    "DocumentVersion": ("document__project", "document__path number created_at text content"),
    "Entity": (
        "project",
        "label aliases description type date end_date qid not_in_wikidata merged_into__label",
    ),
    "Identifier": ("project", "entity__label scheme value scope"),
    "Mention": (
        "project",
        "document__path start end surface type origin vanished state status entity__label "
        "rejected revision decision__batch__username",
    ),
    "Batch": ("project", "kind username note created_at"),
    "Decision": (
        "batch__project",
        "batch__kind batch__username mention__document__path mention__start state status "
        "entity__label qid rejected comment shown agreed span previous__state undoes__state",
    ),
    "EntityChange": (
        "batch__project",
        "batch__username kind label entity__label target__label before after undoes__kind "
        "identifiers__value",
    ),
    "Sample": ("project", "kind population census created_at"),
    "Opinion": (
        "sample__project",
        "first__mention__surface username state label first_answer second_answer ruling judge",
    ),
    "Reading": (
        "sample__project",
        "document__path part username read_at annotations wrong missing findings",
    ),
    "ModelVersion": ("project", "kind number reason metrics created_at"),
    "ExportedFile": ("project", "path sha256 converted"),
    "Schema": ("project", "name content"),
}
# Tables that have another name by now.
RENAMED = {"Reading": "AuditPassage"}


def rows(table, project, fields):
    model = apps.get_model("annotations", RENAMED.get(table, table))
    found = model._base_manager.filter(**{DESCRIBED[table][0]: project.pk})
    return list(found.order_by("pk").values_list(*fields.split()))


def _plain(value):
    if isinstance(value, bytes | memoryview):
        return hashlib.sha256(value).hexdigest()
    return value.isoformat(timespec="seconds")


def holdings(project):
    held = {table: rows(table, project, fields) for table, (_, fields) in DESCRIBED.items()}
    labels = dict(rows("Entity", project, "pk label"))
    # An entry without a QID is named by its row number, which an archive does not keep.
    text = json.dumps(held, default=_plain)
    return json.loads(re.sub(r'"E(\d+)"', lambda key: json.dumps(labels[int(key[1])]), text))
