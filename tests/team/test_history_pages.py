from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from annotations.models import Batch, Tally
from annotations.services.accounts import members
from annotations.services.history import history
from annotations.services.jobs import runner
from annotations.services.register import register
from annotations.services.suggestions import corpus
from annotations.services.team import activity, team_statistics
from annotations.services.team.activity import Selection
from annotations.views import history as views
from linking.errors import DelicateError
from tests.api.test_rest import ROOT, as_user

pytestmark = pytest.mark.usefixtures("items")


def days_ago(batch, days):
    Batch.objects.filter(pk=batch.pk).update(created_at=timezone.now() - timedelta(days=days))


def test_a_persons_weeks_are_undone_in_steps_and_the_training_data_follows(
    project, lead, editor, write, decide, answers, monkeypatch
):
    monkeypatch.setattr(activity, "CHUNK", 2)
    monkeypatch.setattr(activity, "CHANGES_CHUNK", 1)
    mentions = write("[Amendola] " * 7)
    days_ago(decide(editor, mentions[:2], "Q1"), 30)
    decide(editor, mentions[1:], "Q2")
    decide(editor, mentions[5:], state="nil")
    decide(lead, mentions[6:], "Q3")
    for label in ("Father", "Son"):
        register.edit(editor, project, project.entities.get(qid="Q1"), {"label": label})

    chosen = Selection(person="editor1", since=timezone.localdate() - timedelta(days=21))
    assert activity.preview(lead, project, chosen) == activity.Preview(5, 1, 3)
    job = activity.undo_selection(lead, project, chosen).job
    runner.drain("undo")
    job.refresh_from_db()
    assert [job.result[name] for name in ("reverted", "superseded", "changes")] == [5, 1, 3]
    assert answers(mentions) == ["Q1", "Q1", "open", "open", "open", "open", "Q3"]
    assert not project.entities.filter(qid="Q2").exists()
    assert project.entities.get(qid="Q1").label == "Giovanni Amendola"
    taught = [m.answer for d in corpus.decided_documents(project) for m in d.mentions if m.answer]
    assert taught == ["Q1", "Q1", "Q3"]


def test_what_is_undone_is_what_was_previewed(
    client, project, lead, editor, write, decide, answers
):
    mentions = write("[a] [b]")
    decide(editor, mentions[:1], "Q1")
    client.force_login(lead)
    address = "/p/letters/history/undo/?person=editor1"
    up_to = client.get(address).context["chosen"].up_to
    decide(editor, mentions[1:], "Q1")
    client.post(f"{address}&up_to={up_to}")
    assert answers(mentions) == ["open", "Q1"]


def test_a_persons_work_leaves_out_their_imports(project, lead, write, answers):
    mentions = write("[a]")
    with history.action(project, lead, Batch.Kind.IMPORT) as batch:
        history.record(batch, [history.decision(mentions[0], "nil", "imported")])
    activity.undo_selection(lead, project, Selection(person="lead"))
    assert answers(mentions) == ["nil"]
    with pytest.raises(DelicateError, match="Choose what to undo"):
        activity.undo_selection(lead, project, Selection())


def test_an_editor_undoes_only_their_own_work(project, lead, editor, write, decide):
    decide(lead, write("[a]"), "Q1")
    register.create(lead, project, {"label": "b"})
    for batch in project.batches.all():
        with pytest.raises(PermissionDenied):
            activity.undo_selection(editor, project, Selection(batch=batch.pk))


def test_the_history_is_filtered_and_paged(client, lead, editor, write, decide, monkeypatch):
    (a, b), (c,) = write("[a] [b]"), write("[c]")
    batches = [decide(editor, [a, b], "Q1"), decide(lead, [b], "Q2"), decide(editor, [c], "Q1")]
    days_ago(batches[0], 3)
    client.force_login(lead)

    def listed(query):
        actions = client.get(f"/p/letters/history/?{query}").context["actions"]
        return [batches.index(action.batch) for action in actions]

    yesterday = timezone.localdate() - timedelta(days=1)
    assert listed("person=editor1") == [2, 0]
    assert listed(f"since={yesterday}") == [2, 1]
    assert listed(f"until={yesterday}") == [0]
    assert listed("title=letter 1") == listed(f"document={a.document_id}") == [1, 0]
    detail = client.get(f"/p/letters/history/?mention={b.pk}").context["decisions"]
    assert [row.qid for row, _ in detail] == ["Q2", "Q1"]
    for bad in ("since=soon", "title=letter", f"mention={10**30}"):
        assert client.get(f"/p/letters/history/?{bad}").status_code == 400
    monkeypatch.setattr(views, "PAGE", 2)
    assert listed(f"before={client.get('/p/letters/history/').context['older']}") == [0]


def test_questions_show_the_comment_as_text(client, lead, editor, write, decide):
    decide(editor, write("[a]"), state="asked", comment="<b>Father</b> or son?")
    client.force_login(lead)
    assert "&lt;b&gt;Father&lt;/b&gt; or son?" in client.get("/p/letters/questions/").text


def test_pace_counts_each_action_once(project, lead, editor, write, decide, suggest):
    mentions = write("[a] [b] [c] [d] [e]")
    suggest(mentions, Q1=0.9)
    members.assign(lead, project, project.documents.all(), "editor1")
    days_ago(decide(editor, mentions[:3], "Q1"), 10)
    team_statistics.measure(project)
    decide(editor, mentions[3:4], "Q2")
    figures = team_statistics.measure(project)
    person = figures.people["editor1"]
    assert (person.total.answers_per_action, person.total.acceptance) == (2, 0.75)
    assert (person.documents, person.waiting, figures.answers_last_week) == (1, 1, 1)
    Tally.objects.all().delete()
    assert team_statistics.measure(project).people["editor1"].total == person.total


def test_documents_are_assigned_by_tick_or_by_filter(client, project, lead, editor, viewer, write):
    first, second, _ = (write("[a]")[0].document_id for _ in range(3))
    client.force_login(lead)
    address = "/p/letters/team/documents/"
    assert client.post(address, {"username": "viewer", "all": ""}).status_code == 400
    client.post(address, {"username": "lead", "document": [first]})
    client.post(f"{address}?title=Letter 2", {"username": "editor1", "all": ""})
    assigned = project.documents.exclude(assignee=None).values_list("pk", "assignee")
    assert dict(assigned) == {first: lead.pk, second: editor.pk}


def test_an_undo_from_a_minute_on_lists_what_goes_and_can_be_undone(
    client, project, lead, editor, write, decide, answers, settings
):
    settings.TIME_ZONE = "Europe/Rome"
    mentions = write("[Bruto] [Cassio] [Casca]")
    for mention, at in zip(mentions, ["12:59:59", "13:00:00", "13:30:59"], strict=True):
        batch = decide(editor, [mention], "Q1")
        Batch.objects.filter(pk=batch.pk).update(created_at=f"2024-01-10T{at}Z")
    decide(lead, mentions[2:], "Q2")
    client.force_login(lead)
    period = "since=2024-01-10&since_time=14:00&until=2024-01-10&until_time=14:30"
    address = f"/p/letters/history/undo/?person=editor1&{period}"
    listed = client.get(address).context["effects"]
    assert [(line.mention.surface, e.changes, e.answer.state) for e, line in listed] == [
        ("Cassio", True, "open"),
        ("Casca", False, "linked"),
    ]
    assert answers(mentions) == ["Q1", "Q1", "Q2"]
    page = client.post(address, follow=True)
    assert answers(mentions) == ["Q1", "open", "Q2"]
    assert "Nothing was left to undo" in client.post(address, follow=True).text
    back = f"/p/letters/history/undo/?batch={project.batches.latest('pk').pk}"
    assert back in page.text and client.get(back).context["preview"] == activity.Preview(1, 1, 0)
    client.post(back)
    assert answers(mentions) == ["Q1", "Q1", "Q2"]


def test_the_api_previews_and_undoes_from_a_moment_and_back(lead, editor, write, decide, answers):
    mentions = write("[a] [b]")
    decide(editor, mentions[:1], "Q1")
    chosen = {"person": "editor1", "since": timezone.now().isoformat()}
    decide(editor, mentions[1:], "Q1")
    api = as_user(lead)
    [effect] = api.get(f"{ROOT}undo/effects/", chosen).data["results"]
    assert (effect["mention"], effect["answer"]["state"]) == (mentions[1].pk, "open")
    undone = api.post(f"{ROOT}undo/", chosen).data["batch"]
    assert answers(mentions) == ["Q1", "open"]
    api.post(f"{ROOT}undo/", {"batch": undone})
    assert answers(mentions) == ["Q1", "Q1"]
    for odd, status in [("noon", 400), (5, 400), ([], 400), ("9999-12-31T23:59-23:00", 200)]:
        assert api.post(f"{ROOT}undo/", {"since": odd}).status_code == status
