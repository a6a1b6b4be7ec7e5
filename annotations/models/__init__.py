from annotations.models.decisions import Batch, Decision
from annotations.models.documents import Document, DocumentVersion
from annotations.models.jobs import Job, JobFile
from annotations.models.mentions import EntityType, Mention, Origin, State, Status
from annotations.models.projects import Installation, Membership, Project, Role
from annotations.models.register import Entity, EntityChange, Identifier
from annotations.models.suggestions import ModelVersion, Suggestion

__all__ = [
    "Batch",
    "Decision",
    "Document",
    "DocumentVersion",
    "Entity",
    "EntityChange",
    "EntityType",
    "Identifier",
    "Installation",
    "Job",
    "JobFile",
    "Membership",
    "Mention",
    "ModelVersion",
    "Origin",
    "Project",
    "Role",
    "State",
    "Status",
    "Suggestion",
]
