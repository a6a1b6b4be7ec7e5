import pytest

from annotations.formats.tei.schema import load_schema


@pytest.fixture(scope="session")
def samples(shared_data):
    """The sample files' bytes, by name."""
    files = sorted((shared_data / "editions").glob("[ht]*/*"))
    assert len(files) == 54
    return {file.name: file.read_bytes() for file in files}


@pytest.fixture(scope="session")
def tei_all(shared_data):
    return load_schema((shared_data / "schemas" / "tei_all.rng").read_bytes(), "tei_all.rng")
