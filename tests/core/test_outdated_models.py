"""A release whose features differ from those that a project's models were trained on."""

import pytest

from annotations.models import State
from annotations.services.jobs import runner
from annotations.services.learning import scoring, training
from annotations.services.projects import upkeep
from annotations.services.review import decisions
from annotations.services.suggestions import versions
from linking.detection import tagger
from linking.errors import DelicateError
from linking.ranking import model


@pytest.fixture
def older(samples, lead, monkeypatch):
    """An active re-ranker and tagger whose files have another format."""
    for mention in samples.mentions.filter(surface__in=["Moro", "Roma", "Verdi"]):
        answer = decisions.Answer(State.LINKED, mention.suggested)
        decisions.decide(lead, samples, {mention.pk: mention.revision}, answer)
    shipped = model.Model.base(), tagger.Tagger.shipped()
    with monkeypatch.context() as earlier:
        for module in model, tagger:
            earlier.setattr(module, "FORMAT", 0)
        made = [
            versions.add(samples, kind, each.save, reason="Of old.", active=True)
            for kind, each in zip(versions.Kind, shipped, strict=True)
        ]
    samples.retrain_after = 0
    samples.save()
    return made


def test_the_shipped_model_serves_until_beat_has_retrained(samples, lead, older):
    scoring.score_all(samples)
    assert {m.suggestion.model for m in samples.mentions.filter(state=State.OPEN)} == {None}
    upkeep.schedule()
    runner.drain("retrain")
    assert versions.latest(samples, versions.Kind.RANKER).metrics["decisions"] > 4
    assert not upkeep.retraining_is_due(samples)
    for version in older:
        version.refresh_from_db()
        assert (version.reason, version.active, version.path.exists()) == ("Of old.", False, True)
        with pytest.raises(DelicateError, match="earlier release"):
            versions.activate(lead, samples, version.kind, version)


def test_with_no_decisions_left_it_is_tried_once(samples, older):
    samples.mentions.update(status="automatic")
    training.retrain(samples)
    assert not versions.outdated(samples)
