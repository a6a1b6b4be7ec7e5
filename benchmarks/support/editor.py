"""An editor who knows every answer, and pays for each action at the desk."""

from collections import Counter
from collections.abc import Callable, Sequence

from django.contrib.auth.models import User

from annotations.models import Entity, Mention, Project, State
from annotations.services.review import decisions, groups, review
from annotations.services.review.decisions import Answer
from annotations.services.suggestions import suggestions
from annotations.services.suggestions.suggestions import Offer
from linking.records import NIL, is_qid

COSTS = {"accept": 1, "pick": 1, "untick": 1, "not in Wikidata": 1, "search": 4, "new entity": 4}


class Editor:
    """`gold` gives each mention's pk a QID, NIL, or the edition's own id for an entity.

    `after_answer` is called with the number of mentions that each answer settled.
    """

    def __init__(
        self,
        user: User,
        project: Project,
        gold: dict[int, str],
        after_answer: Callable[[int], None],
    ) -> None:
        self.user, self.project, self.gold, self.after_answer = user, project, gold, after_answer
        self.actions: Counter[str] = Counter()
        self.saved_by_keys = 0
        """The unticks that the keys for a whole spelling, or for all lines, would have spared."""
        self._entries = {key: key for key in project.entities.by_key(set(gold.values()))}

    @property
    def cost(self) -> int:
        return sum(COSTS[action] * count for action, count in self.actions.items())

    def review_by_group(self) -> None:
        """As the desk leads: the largest group to its end, each page's exceptions at once."""
        while largest := groups.groups(self.project, limit=1):
            while (page := groups.first_page(self.project, largest[0].key)).mentions:
                excepted: dict[int, list[str]] = {}
                while page.mentions:
                    ticked = self._tick(page)
                    key = self._answer(ticked, page.offer)
                    for mention in page.mentions:
                        excepted.setdefault(mention.pk, []).append(key)
                    for mention in ticked:
                        del excepted[mention.pk]
                    page = groups.page_of_exceptions(self.project, excepted)

    def review_one_by_one(self) -> None:
        while mention := review.queue(self.project).first():
            self._answer([mention], suggestions.offers(self.project, [mention])[mention.pk])

    def wrong(self) -> int:
        """The mentions that do not have the right answer in the database."""
        rows = self.project.mentions.values_list(
            "pk", "state", "entity", "entity__qid", "entity__source"
        )
        found = {
            pk: Entity.key_of(*entry) if entry[0] else NIL if state == State.NIL else None
            for pk, state, *entry in rows
        }
        return sum(found[pk] != self._entries.get(gold, gold) for pk, gold in self.gold.items())

    def _tick(self, page: groups.Page) -> list[Mention]:
        """Keep the lines that share the commonest answer."""
        commonest = Counter(self.gold[mention.pk] for mention in page.mentions).most_common(1)[0][0]
        ticked = [mention for mention in page.mentions if self.gold[mention.pk] == commonest]
        unticks = len(page.mentions) - len(ticked)
        self.actions["untick"] += unticks
        self.saved_by_keys += unticks - fewest_keys(page.mentions, ticked)
        return ticked

    def _answer(self, mentions: Sequence[Mention], offer: Offer) -> str:
        gold = self.gold[mentions[0].pk]
        key = self._entries.get(gold, gold)
        shown = [candidate.id for candidate in offer.candidates[: groups.PAGE_CANDIDATES]]
        answer = Answer(State.LINKED, key)
        if gold == NIL:
            action, answer = "not in Wikidata", Answer(State.NIL)
        elif key in shown:
            action = "accept" if key == shown[0] else "pick"
        elif is_qid(gold) or gold in self._entries:
            action = "search"
        else:
            # Named as the text has it: the edition's own label would be a hint to the linker.
            action, answer = "new entity", Answer(State.LINKED, label=mentions[0].surface)
        seen = {mention.pk: mention.revision for mention in mentions}
        outcome = decisions.decide(self.user, self.project, seen, answer)
        if action == "new entity":
            key = self._entries[gold] = outcome.changed[0].entity.key
        self.actions[action] += 1
        self.after_answer(len(mentions))
        return key


def fewest_keys(lines: Sequence[Mention], wanted: Sequence[Mention]) -> int:
    """The presses of Space, W, O and A that leave only the wanted lines ticked."""
    keep = Counter(mention.key for mention in wanted)
    drop = Counter(mention.key for mention in lines) - keep
    from_all = sum(min(count, 1 + keep[name]) for name, count in drop.items())
    from_none = {name: min(count, 1 + drop[name]) for name, count in keep.items()}
    from_one = min(drop[name] - keys for name, keys in from_none.items())
    return min(from_all, 1 + sum(from_none.values()) + min(from_one, 0))
