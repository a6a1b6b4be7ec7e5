"""Which names are worth a request to Wikidata: those that the project cannot answer itself."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import starmap

from django.db.models import Count, Min, Q, QuerySet

from annotations.models import Mention, Project, State
from annotations.models.mentions import UNDECIDED, name_key
from annotations.services.register import entries
from annotations.services.suggestions import corpus, freshness
from linking.sequences import chunks
from linking.wikidata.lookups import Name, Use, tally

SURE = 0.9
"""A name for which the linker offers a register entry this likely needs no other candidate."""
DOUBTFUL = 0.3
"""Below this, a name is searched even if the register has it: it may mean somebody else here."""
ENTRIES_AHEAD = 50
TRAINING_NAMES = 500
KEYS_AT_ONCE = 5000


def _names(mentions: QuerySet[Mention]) -> dict[str, Name]:
    alike = ("surface", "type", "document__language")
    rows = mentions.values_list(*alike).annotate(Min("document__year"), Count("pk"))
    return tally(starmap(Use, rows.order_by(*alike)))


def _known(project: Project) -> tuple[set[str], set[str]]:
    """The keys of names that the register or a link answers, and of those said to be NIL.

    A name that has had different answers may well have yet another.
    """
    decided = project.mentions.filter(
        status__in=corpus.TRAINING, state__in=(State.LINKED, State.NIL)
    )
    answers = list(decided.values_list("key", "entity").distinct())
    disputed = {key for key, count in Counter(key for key, _ in answers).items() if count > 1}
    labels = project.entities.living().values_list("label", "aliases")
    listed = {name_key(name) for label, aliases in labels for name in (label, *aliases)}
    nil = {key for key, entity in answers if entity is None}
    return (listed | {key for key, _ in answers}) - nil - disputed, nil - disputed


def not_known(project: Project | None, names: Mapping[str, Name]) -> dict[str, Name]:
    """For texts from outside the project, which have not been scored."""
    known = set().union(*_known(project)) if project else set()
    return {key: name for key, name in names.items() if key not in known}


def in_texts(project: Project) -> dict[str, Name]:
    """Undecided names that the register and earlier decisions leave open, commonest first."""
    undecided = project.mentions.filter(state__in=UNDECIDED)
    linked, nil = _known(project)
    scored = undecided.filter(freshness.CURRENT).values_list("key", "suggested")
    weakest = list(scored.annotate(Min("probability")))
    doubtful = {key for key, _, probability in weakest if probability < DOUBTFUL}
    registered = _registered(project, {suggested for _, suggested, _ in weakest})
    unsure = {key for key, suggested, p in weakest if p < SURE or suggested not in registered}
    unscored = set(undecided.filter(suggested="").values_list("key", flat=True).distinct())
    sure = {key for key, _, _ in weakest} - unsure - unscored
    answered = (linked - doubtful) | nil | sure
    return {
        key: name._replace(doubtful=key in doubtful and key in linked)
        for key, name in _names(undecided).items()
        if key not in answered
    }


def _registered(project: Project, keys: Iterable[str]) -> set[str]:
    return {
        key for some in chunks(list(keys), KEYS_AT_ONCE) for key in project.entities.by_key(some)
    }


def in_register(project: Project) -> dict[str, Name]:
    """The labels of the next entries whose Wikidata item an editor would be asked for."""
    waiting = entries.waiting(project).values_list("label", "type")[:ENTRIES_AHEAD]
    return tally(starmap(Use, waiting))


def for_training(project: Project) -> dict[str, Name]:
    """The first names that were linked to Wikidata or said to be NIL.

    Without their namesakes, retraining would find linking too easy.
    """
    decided = project.mentions.filter(status__in=corpus.TRAINING)
    judged = decided.filter(Q(state=State.NIL) | Q(state=State.LINKED, entity__qid__gt=""))
    first = judged.values("key").annotate(first=Min("pk")).order_by("first")[:TRAINING_NAMES]
    return _names(judged.filter(key__in=[row["key"] for row in first]))
