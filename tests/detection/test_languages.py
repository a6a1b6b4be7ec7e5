import pytest

from annotations.services.imports import importing
from annotations.services.learning import detecting
from annotations.services.projects import projects
from linking.language import language_of

GERMAN = "Ich habe Ihren Brief nicht erhalten, und es ist mir auch zu spät, mit der Bahn zu fahren."
FRENCH = "Je vous écris de la campagne, et je ne sais pas ce que nous ferons dans les mois à venir."
CATALAN = "Li escric des de la ciutat per dir que el seu germà es troba en la casa de les germanes."


@pytest.mark.parametrize(
    ("text", "declared", "language"),
    [
        (GERMAN, "", "de"),
        (FRENCH, "de-AT", "fr"),
        ("I have not had the letter which you sent, and it is the second that was lost.", "", "en"),
        ("Non ho avuto la lettera che mi avete scritta, e non so più che cosa pensare.", "", "it"),
        (
            "Litteras tuas non accepi, sed quod mihi scribis ut tibi placeat et in urbe est.",
            "",
            "la",
        ),
        ("Herzliche Grüße!", "deu", "de"),
        ("Herzliche Grüße!", "", ""),
        ("A. S. to V. Z. 12 s. 6 d.", "und", ""),
        (CATALAN, "ca", "ca"),
        ("", "", ""),
    ],
)
def test_the_language_of_a_text(text, declared, language):
    assert language_of(text, declared) == language


def languages_after_import(project, folder):
    (folder / "1.txt").write_text(GERMAN * 2, encoding="utf-8")
    (folder / "2.txt").write_text(FRENCH, encoding="utf-8")
    importing.import_paths(None, project, [folder / "1.txt", folder / "2.txt"])
    detecting.detect_all(project)
    project.refresh_from_db()
    return project.language, *project.documents.order_by("path").values_list("language", flat=True)


def test_the_project_takes_the_language_of_most_of_its_text(project, tmp_path):
    assert languages_after_import(project, tmp_path) == ("de", "de", "fr")


def test_a_language_that_the_lead_chose_stays(db, tmp_path):
    project = projects.create(None, "Briefe", "la")
    assert languages_after_import(project, tmp_path) == ("la", "de", "fr")
