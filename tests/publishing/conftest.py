import pytest

from annotations.services.imports import importing


@pytest.fixture
def write(project, tmp_path):
    """Imports a TEI file with this body, and returns its document."""

    def store(body, path=None, date="1820", header="", before="", into=project):
        path = path or f"{into.documents.count() + 1:03}.xml"
        dated = f'<creation><date when="{date}"/></creation>' if date else ""
        folder = tmp_path / "imported" / into.slug
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(
            '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>'
            f"<profileDesc>{dated}{header}</profileDesc></teiHeader>"
            f"{before}<text><body>{body}</body></text></TEI>",
            "utf-8",
        )
        importing.import_paths(None, into, [folder], replace=True)
        return into.documents.filter(path=path).first()

    return store
