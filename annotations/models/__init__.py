from importlib import import_module
from pkgutil import iter_modules

from annotations.models.accounts import ApiToken, Attempt, Invitation, PasswordReset
from annotations.models.decisions import Batch, Decision, Reply
from annotations.models.documents import Document, DocumentVersion
from annotations.models.exports import ExportedFile, Schema
from annotations.models.jobs import Heartbeat, Job, JobFile
from annotations.models.mentions import EntityType, Mention, Origin, State, Status
from annotations.models.projects import Installation, Membership, Project, Role
from annotations.models.quality import AuditPassage, Opinion, Sample, Tally
from annotations.models.register import Entity, EntityChange, Identifier
from annotations.models.suggestions import ModelVersion, Suggestion

# Django knows a model once its module is loaded.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = [
    "ApiToken",
    "Attempt",
    "AuditPassage",
    "Batch",
    "Decision",
    "Document",
    "DocumentVersion",
    "Entity",
    "EntityChange",
    "EntityType",
    "ExportedFile",
    "Heartbeat",
    "Identifier",
    "Installation",
    "Invitation",
    "Job",
    "JobFile",
    "Membership",
    "Mention",
    "ModelVersion",
    "Opinion",
    "Origin",
    "PasswordReset",
    "Project",
    "Reply",
    "Role",
    "Sample",
    "Schema",
    "State",
    "Status",
    "Suggestion",
    "Tally",
]
