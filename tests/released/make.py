"""Write the files of `9b377fd/` with that release's own code. Its texts are invented.

    git worktree add ../released 9b377fd
    PYTHONPATH=../released python tests/released/make.py postgres://USER@HOST/EMPTY_DATABASE

For a later release, copy this script, and give the copy a folder of its own.
"""

import io
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

OUT = Path(__file__).resolve().parent / "9b377fd"
WORK = Path(tempfile.mkdtemp())
HOME = WORK / "home"
os.environ.pop("DATABASE_URL", None)
os.environ |= {
    "DJANGO_SETTINGS_MODULE": "delicate_web.settings",
    "DELICATE_HOME": str(HOME),
    "DELICATE_SECRET_KEY": "not a secret",
    "DELICATE_WIKIDATA_API": "",
}

import django  # noqa: E402

django.setup()

from annotations.services.decisions import Answer  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from holdings import RENAMED, holdings  # noqa: E402

from annotations.models import Installation, Job, State  # noqa: E402
from annotations.services import (  # noqa: E402
    accounts,
    activity,
    audit,
    automatic,
    decisions,
    detecting,
    documents,
    double_review,
    exporting,
    health,
    history,
    importing,
    jobs,
    marking,
    members,
    pace,
    projects,
    register,
    release,
    runner,
    scoring,
    training,
    undo,
    versions,
)
from annotations.services.knowledge import knowledge_base  # noqa: E402
from linking.detection import crf  # noqa: E402
from linking.detection import training as tagger_training  # noqa: E402
from linking.records import Entity  # noqa: E402
from linking.wikidata.cache import Cache  # noqa: E402

ITEMS = """id,label,type,date,end_date,aliases,description
Q220,Roma,LOC,,,Urbe,city on the Tiber
Q490,Milano,LOC,,,,city in Lombardy
Q90,Parigi,LOC,,,Paris,city on the Seine
Q2044,Firenze,LOC,,,Fiorenza,city on the Arno
Q1067,Dante Alighieri,PER,1265,1321,Dante,poet
Q1401,Francesco Petrarca,PER,1304,1374,Petrarca,poet
Q1398,Virgilio,PER,-0070,-0019,,Latin poet
Q60220,Eneide,WORK,,,,epic poem
"""
TEI = """<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="it">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>{}</title></titleStmt>
      <publicationStmt><p>Invented for a test.</p></publicationStmt>
      <sourceDesc><p>Written by a language model.</p></sourceDesc>
    </fileDesc>{}
  </teiHeader>
  <text><body>{}</body></text>
</TEI>
"""
SENT = """
    <profileDesc><correspDesc>
      <correspAction type="sent"><persName ref="register.xml#p1">Ada Verri</persName>
        <placeName ref="register.xml#l1">Borgo Alto</placeName><date when="{}"/></correspAction>
      <correspAction type="received"><persName ref="register.xml#p2">Ugo Neri</persName>
      </correspAction>
    </correspDesc></profileDesc>"""
REGISTER = """
    <listPerson>
      <person xml:id="p1"><persName>Ada Verri</persName><birth when="1790"/></person>
      <person xml:id="p2"><persName>Ugo Neri</persName><idno type="GND">000000019</idno></person>
      <person xml:id="p3"><persName>Zio Ugo</persName></person>
      <person xml:id="p4"><persName>Dante Alighieri</persName>
        <idno type="wikidata">Q1067</idno></person>
    </listPerson>
    <listPlace><place xml:id="l1"><placeName>Borgo Alto</placeName>
      <location><geo>43.5 11.25</geo></location></place></listPlace>
  """
LETTERS = [
    'Caro <persName ref="register.xml#p2">Ugo</persName>, sono a <placeName>Roma</placeName> e '
    'leggo <persName ref="register.xml#p4">Dante</persName>. <pb n="2" facs="001v.jpg"/>'
    "<persName>Beppe</persName> porta la legna, e <persName>Nina</persName> canta.",
    'Lo <persName ref="register.xml#p3">zio</persName> torna da <placeName>Milano</placeName> con '
    "un <persName>Petrarca</persName> antico. <persName>Giuseppe</persName> lo aspetta a "
    '<placeName ref="register.xml#l1">Borgo Alto</placeName>.',
    'A <placeName ref="http://www.wikidata.org/entity/Q90">Parigi</placeName> nessuno legge '
    "l'<title>Eneide</title>. Il <persName>Tale</persName> e la <persName>Fortuna</persName> "
    "mi scrivono da Forlì. Saluta il dottor <persName>Bassi</persName>.",
    '<persName ref="register.xml#p2">Neri</persName> il giovane e <persName ref="register.xml#p2">'
    "Neri</persName> il vecchio vanno a <placeName>Firenze</placeName>, poi a "
    "<placeName>Roma</placeName>. <persName>Lupo</persName> resta.",
    "<persName>Virgilio</persName> mi tiene compagnia a <placeName>Milano</placeName>. "
    "<persName>Gigi</persName> e <persName>Rosa</persName> stanno bene. <persName>Tonio</persName> "
    'no, e <persName key="NIL">Menico</persName> neppure.',
]
PAGE = "<!doctype html><title>Diario</title><p>Oggi a Firenze ho visto Niccolò Serra.</p>"
SCHEMA = """<grammar xmlns="http://relaxng.org/ns/structure/1.0"><start><ref name="any"/></start>
<define name="any"><element><anyName/><zeroOrMore><choice><attribute><anyName/></attribute>
<text/><ref name="any"/></choice></zeroOrMore></element></define></grammar>"""


def letter(number, text):
    return TEI.format(f"Lettera {number}", SENT.format(f"182{number}-03-01"), f"<p>{text}</p>")


def make_knowledge_base():
    (WORK / "items.csv").write_text(ITEMS, "utf-8")
    call_command("build_kb", WORK / "items.csv")
    kb = knowledge_base()
    kb.add([Entity("Q13367", "Forlì", description="town in Romagna", types=("LOC",))])
    kb.add_redirects({"Q999000001": "Q220"})
    kb.add_deletions(["Q999000002"])
    Cache(kb.path).put("names it", {"forli": ["Q13367"]})
    call_command("build_kb")


def import_edition(lead, project):
    folder = WORK / "edition"
    folder.mkdir()
    files = {f"{n:03}.xml": letter(n, text) for n, text in enumerate(LETTERS, 1)}
    files |= {"register.xml": TEI.format("Register", "", REGISTER), "diario.html": PAGE}
    files["nota.txt"] = "Da Milano a Roma con Dante Alighieri in tasca.\n"
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    importing.import_paths(lead, project, [folder])
    documents.correct_date(lead, project.documents.get(path="nota.txt"), "1830")
    members.assign(lead, project, project.documents.filter(path="001.xml"), "editor1")
    project.documents.filter(path__endswith=".xml").update(detected=True)
    detecting.detect_all(project)
    scoring.score_all(project)


def seen(project, surface):
    found = project.mentions.filter(surface=surface, document__format="tei")
    return dict(found.values_list("pk", "revision"))


def review(lead, editor, project):
    def answer(surface, *given, **more):
        return decisions.decide(editor, project, seen(project, surface), Answer(*given, **more))

    for surface, qid in [("Roma", "Q220"), ("Petrarca", "Q1401"), ("Firenze", "Q2044")]:
        answer(surface, State.LINKED, qid)
    beppe = answer("Beppe", State.LINKED, label="Beppe", description="A servant").changed[0].entity
    giuseppe = answer("Giuseppe", State.LINKED, label="Giuseppe").changed[0].entity
    answer("Nina", State.NIL)
    answer("Tale", State.UNIDENTIFIABLE)
    answer("Fortuna", State.NOT_NAME)
    answer("Gigi", State.UNSURE)
    answer("Rosa", State.ASKED, comment="The sister, or the niece?")
    answer("Tonio", State.NIL)
    decisions.reject(editor, project, seen(project, "Lupo"), beppe.key)
    undo.undo(editor, project, answer("Milano", State.NIL).batch.decisions.all())
    answer("Milano", State.LINKED, "Q490")

    third = project.documents.get(path="003.xml")
    start = third.current.text.index("Forlì")
    marking.add(editor, third, (start, start + 5), "LOC")
    answer("Forlì", State.LINKED, "Q13367")
    doctor = project.mentions.get(surface="Bassi")
    marking.mend(editor, doctor, doctor.revision, (doctor.start - 7, doctor.end))

    def entry(label):
        return project.entities.get(label=label)

    def undone(change, *arguments):
        change(lead, project, *arguments)
        activity.undo_selection(lead, project, activity.Selection(batch=project.batches.last().pk))

    register.merge(lead, project, giuseppe, beppe)
    register.merge(lead, project, entry("Zio Ugo"), entry("Ugo Neri"))
    elder = dict([max(seen(project, "Neri").items())])
    register.split(lead, project, entry("Ugo Neri"), elder, {"label": "Neri il vecchio"})
    register.create(lead, project, {"label": "Accademia dei Pigri", "type": "ORG"})
    register.edit(lead, project, entry("Ada Verri"), {"end_date": "1861", "aliases": ["Adina"]})
    register.identify(lead, project, entry("Beppe"), "NIL")
    undone(register.merge, entry("Ada Verri"), entry("Beppe"))
    undone(register.create, {"label": "A mistake"})

    # A new version, which moves some names and loses one that had an answer.
    changed = "Poscritto. " + LETTERS[4].replace("<persName>Tonio</persName> no, e", "Né")
    (WORK / "edition" / "005.xml").write_text(letter(5, changed), "utf-8")
    importing.import_paths(lead, project, [WORK / "edition"])
    for path in ("001.xml", "002.xml"):
        marking.set_complete(editor, project.documents.get(path=path))


def train(lead, project):
    print(training.retrain_ranker(project))
    # From blank weights, since a tagger that holds the shipped ones takes megabytes.
    blank = tagger_training.Tagger(crf.blank())
    tagger_training.Tagger.shipped = staticmethod(lambda: blank)
    print(training.retrain_tagger(project))
    for version in project.model_versions.all():
        versions.activate(lead, project, version.kind, version)
    scoring.score_all(project)
    # So few decisions leave the probabilities provisional, which bars a whole run.
    virgil = project.mentions.get(surface="Virgilio")
    virgil.suggestion.provisional = False
    virgil.suggestion.save()
    with history.action(project, lead, "automatic", "Target 95%.") as batch:
        assert automatic._accept(batch, [virgil], 0)


def check_quality(lead, second, project):
    double_review.draw(lead, project, 50)
    opinions = double_review.of_project(project)
    beppe = project.entities.get(label="Beppe").key
    for surface, state, key, ruling in [
        ("Petrarca", State.LINKED, "Q1401", ""),
        ("Beppe", State.LINKED, beppe, ""),
        ("Firenze", State.LINKED, "Q220", "first"),
        ("Nina", State.LINKED, beppe, "second"),
        ("Tale", State.NIL, "", "neither"),
        ("Forlì", State.NIL, "", ""),
    ]:
        opinion = opinions.get(first__mention__surface=surface)
        double_review.give(second, project, opinion.pk, state, key)
        if ruling:
            double_review.rule(lead, project, opinion.pk, ruling, opinion.first.mention.revision)
    audit.draw(lead, project, 50)
    reading = audit.of_project(project).get(document__path="001.xml")
    sheet = audit.sheet(reading)
    audit.record(second, project, reading.pk, sheet.fingerprint, [sheet.mentions[0].pk], ["legna"])


def leave_jobs(lead, project):
    """Finished, failed, running and waiting."""
    release.set_schema(lead, project, "any.rng", io.BytesIO(SCHEMA.encode()))
    exporting.start(lead, project, "tei")
    exporting.start(lead, project, "csv")
    runner.drain("release_check", "export")
    failed = jobs.enqueue("refresh", project, lead)
    Job.objects.filter(pk=failed.pk).update(
        status="failed", error="Wikidata did not answer.", finished_at=failed.created_at
    )
    runner.claim(Job.objects.filter(kind="suggest"))
    late = letter(6, "Ultima da <placeName>Roma</placeName>.").encode()
    importing.start(lead, project, [("006.xml", late)])
    exporting.start(lead, project, "rdfa")
    jobs.enqueue("retrain", project, search=False)


def pack(name, folder, leave_out=()):
    with zipfile.ZipFile(OUT / name, "w", zipfile.ZIP_DEFLATED) as packed:
        for file in sorted(folder.rglob("*")):
            path = file.relative_to(folder)
            if file.is_file() and not path.parts[0].startswith(leave_out):
                packed.write(file, path)


def copy_to_postgres(url):
    call_command("dumpdata", "auth.user", "annotations", all=True, output=WORK / "rows.json")
    for command in ["migrate -v0", f"loaddata {WORK}/rows.json", f"backup {WORK}/server.zip"]:
        subprocess.run(
            [sys.executable, "-m", "django", *command.split()],
            env=os.environ | {"DATABASE_URL": url},
            check=True,
        )
    shutil.copyfile(WORK / "server.zip", OUT / "backup-postgresql.zip")


def main(postgres):
    random.seed(0)
    RENAMED.clear()
    jobs.wake = lambda *_: None
    with suppress(FileNotFoundError):
        shutil.rmtree(OUT)
    OUT.mkdir()
    call_command("migrate", verbosity=0)
    make_knowledge_base()
    Installation.objects.create(pk=1, wikidata_contact="operator@example.org")
    lead, editor, second, viewer = (
        User.objects.create_user(name, password="secret", is_staff=name == "lead")
        for name in ("lead", "editor1", "editor2", "viewer")
    )
    project = projects.create(None, "Carteggio")
    for user, role in [(lead, "lead"), (editor, "editor"), (second, "editor"), (viewer, "viewer")]:
        project.memberships.get_or_create(user=user, role=role)
    members.invite(lead, project, "editor", "A new student")
    accounts.create_token(lead, "Scripts")
    health.report("beat", "beat")
    import_edition(lead, project)
    review(lead, editor, project)
    train(lead, project)
    check_quality(lead, second, project)
    pace.catch_up(project)
    leave_jobs(lead, project)

    described = [
        f'"{table}": [\n' + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n]"
        for table, rows in holdings(project).items()
    ]
    (OUT / "holdings.json").write_text("{" + ",\n".join(described) + "}\n", "utf-8")
    call_command("export_project", "Carteggio", OUT / "archive.zip")
    call_command("backup", OUT / "backup-sqlite.zip")
    copy_to_postgres(postgres)
    connection.close()
    pack("home.zip", HOME, leave_out=("kb", "cache"))
    pack("kb.zip", HOME / "kb")
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main(sys.argv[1])
