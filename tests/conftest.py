import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def absent(reason):
    """What may be missing on a developer's machine must be there in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    """Other people's corpora and editions, which lie beside the checkout."""
    if not SHARED_DATA.is_dir():
        absent("the corpora in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def own_knowledge_base(settings, tmp_path):
    """Each test starts with an empty knowledge base."""
    settings.DELICATE_KB = tmp_path / "own-kb"


@pytest.fixture
def project(db):
    from annotations.services.projects import projects

    return projects.create(None, "Letters")


@pytest.fixture
def member(project, django_user_model):
    """Makes a member: member("editor2", "editor"). Everyone's password is "secret"."""

    def make(username, role):
        user = django_user_model.objects.create_user(username, password="secret")
        project.memberships.create(user=user, role=role)
        return user

    return make


@pytest.fixture
def lead(member):
    return member("lead", "lead")


@pytest.fixture
def editor(member):
    return member("editor1", "editor")


@pytest.fixture
def viewer(member):
    return member("viewer", "viewer")


@pytest.fixture
def samples(project):
    """The project, holding the demonstration's texts, with suggestions for their names."""
    from annotations.services.imports import importing
    from annotations.services.knowledge.base import knowledge_base
    from annotations.services.learning import scoring
    from annotations.services.projects import demo

    knowledge_base().add(demo.items())
    importing.import_paths(None, project, [demo.FOLDER / "texts"])
    scoring.score_all(project)
    return project


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import ABSENT, CHROMIUM, chromium

    if not CHROMIUM:
        absent(ABSENT)
    # Playwright runs an event loop in this thread, which Django takes for asynchronous code.
    with pytest.MonkeyPatch.context() as patch, chromium() as browser:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield browser


@pytest.fixture
def site(tmp_path):
    """An installation in processes of its own, on the database under test. Not yet started."""
    from tests.support.installation import Installation

    with Installation(tmp_path / "site") as installation:
        yield installation


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = {"db", "transactional_db", "live_server", "site"}.intersection(item.fixturenames)
        if fixtures or item.get_closest_marker("django_db"):
            item.add_marker("database")
            if {"browser", "shared_data"}.intersection(item.fixturenames):
                item.add_marker("slow")
