"""A project's trained models: which one serves, and going back to an earlier one."""

import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from django.contrib.auth.models import User

from annotations.models import ModelVersion, Project, Role
from annotations.models.shared import ModelFile
from annotations.services.accounts import access
from annotations.services.jobs import jobs, kinds
from linking.detection.tagger import Tagger
from linking.errors import DelicateError, OutdatedModel
from linking.ranking.model import Model

Kind = ModelVersion.Kind
Trained = TypeVar("Trained")


def active(project: Project, kind: Kind) -> ModelVersion | None:
    """The version that serves. In place of an outdated one, the shipped model does."""
    version = project.model_versions.filter(kind=kind, active=True).first()
    return None if version and is_outdated(version) else version


def outdated(project: Project) -> list[ModelVersion]:
    """The active versions that this release cannot run, and that are due to be retrained."""
    return list(filter(is_outdated, project.model_versions.filter(active=True)))


def is_outdated(version: ModelVersion) -> bool:
    return bool(version.file) and _is_outdated(version.kind, version.path)


@lru_cache(maxsize=256)
def _is_outdated(kind: str, path: Path) -> bool:
    try:
        (Model if kind == Kind.RANKER else Tagger).load(path)
    except DelicateError as error:
        return isinstance(error, OutdatedModel)
    return False


def latest(project: Project, kind: Kind) -> ModelVersion | None:
    return project.model_versions.filter(kind=kind).first()


def ranker(project: Project) -> Model:
    return load_ranker(active(project, Kind.RANKER))


def load_ranker(version: ModelVersion | None) -> Model:
    try:
        return _ranker(version.path if version else None)
    except DelicateError as error:
        raise DelicateError(
            f"{error} On the model page, retrain or use another version."
        ) from error


@lru_cache(maxsize=8)
def _ranker(path: Path | None) -> Model:
    return Model.load(path) if path else Model.base()


def add(
    project: Project, kind: Kind, save: Callable[[Path], None] | None, **fields: Any
) -> ModelVersion:
    """Record a training run. Its file is whole before the row names it."""
    version = ModelVersion(project=project, kind=kind, **fields)
    if save:
        version.file = f"{kind}-{uuid.uuid4().hex}.npz"
        save(version.path)
    with project.locked():
        last = latest(project, kind)
        version.number = last.number + 1 if last else 1
        version.save()
        ModelFile.keep(version)
    return version


def activate(user: User | None, project: Project, kind: Kind, version: ModelVersion | None) -> None:
    """Let a version serve, or the shipped model for None, and redo what the last one proposed."""
    access.require(user, project, Role.LEAD)
    if version and not version.file:
        raise DelicateError(f"Version {version.number} has no model: {version.reason}")
    if version and is_outdated(version):
        raise DelicateError(f"Version {version.number} was trained by an earlier release. Retrain.")
    with project.locked():
        project.model_versions.filter(kind=kind).update(active=False)
        if version:
            version.active = True
            version.save(update_fields=["active"])
        if kind == Kind.TAGGER:
            project.documents.update(detected=False)
        jobs.enqueue(kinds.Detect() if kind == Kind.TAGGER else kinds.Suggest(), project)


def to_beat(
    project: Project, kind: Kind, load: Callable[[ModelVersion], Trained]
) -> Trained | None:
    """The project's active model. One whose file is damaged is retired, so retraining heals it."""
    version = active(project, kind)
    try:
        return load(version) if version else None
    except DelicateError as error:
        project.model_versions.filter(kind=kind, active=True).update(file="", reason=str(error))
        activate(None, project, kind, None)
        return None


def conclude(version: ModelVersion, promoted: bool) -> str:
    """Put a new version to use if it is promoted, and say what became of it."""
    if promoted:
        activate(None, version.project, Kind(version.kind), version)
    verdict = "now in use" if promoted else "not used"
    return f"{version.get_kind_display()} {version.number}, {verdict}. {version.reason}"


def request_retraining(user: User | None, project: Project, search: bool = False) -> jobs.Job:
    access.require(user, project, Role.LEAD)
    return jobs.enqueue(kinds.Retrain(search=search), project, user)
