import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Other people's corpora and editions, which lie beside the checkout."""
    if not SHARED_DATA.is_dir():
        absent = pytest.fail if os.environ.get("CI") else pytest.skip
        absent("the corpora in ../shared/data are absent")
    return SHARED_DATA
