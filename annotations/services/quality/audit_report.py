"""What an audit found, in figures and in words fit for a preface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Max
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.text import get_text_list

from annotations.models import AuditPassage, Sample, Status
from annotations.services.quality import audit
from annotations.services.quality.estimates import Estimate, proportion


@dataclass(frozen=True)
class Report:
    """The figures cover the documents read so far. There is a statement once all are read."""

    drawn: int
    read: int
    annotations: int
    wrong: int
    missing: int
    automatic: int
    wrong_automatic: int
    precision: Estimate | None
    recall: Estimate | None
    automatic_precision: Estimate | None
    statement: str = ""
    mixes_states: bool = False
    """Its passages were not stored at the draw, and the edition changed before all were read."""

    @property
    def f1(self) -> float | None:
        if not (self.precision and self.recall):
            return None
        total = self.precision.value + self.recall.value
        return 2 * self.precision.value * self.recall.value / total if total else 0


def report(sample: Sample) -> Report:
    """As in the DELICATE paper's table 2, a wrong annotation counts against recall too."""
    read = list(sample.passages.exclude(read_at=None).defer("findings", "content"))
    drawn = len(read) + audit.unread(sample).count()

    def total(name: str) -> int:
        return sum(getattr(passage, name) for passage in read)

    # Within a document, the occurrences of one name tend to be right or wrong together.
    effect = max(total("repeats") / (total("annotations") or 1), 1)
    figures = Report(
        drawn,
        len(read),
        total("annotations"),
        total("wrong"),
        total("missing"),
        total("automatic"),
        total("wrong_automatic"),
        proportion([(r.annotations - r.wrong, r.annotations) for r in read], effect),
        proportion([(r.annotations - r.wrong, r.annotations + r.missing) for r in read], effect),
        proportion([(r.automatic - r.wrong_automatic, r.automatic) for r in read], effect),
    )
    if len(read) < drawn or not figures.annotations:
        return figures
    if _mixes_states(sample):
        return replace(figures, mixes_states=True)
    statement = f"{_who_decided(sample)} {_what_was_found(sample, figures, read)}"
    return replace(figures, statement=statement)


def _mixes_states(sample: Sample) -> bool:
    live = sample.passages.filter(content__isnull=True)
    if not (last := live.aggregate(last=Max("read_at"))["last"]):
        return False
    meanwhile = sample.project.batches.filter(created_at__range=(sample.created_at, last))
    return meanwhile.exists() or live.filter(read_at=None).exists()


def _were(count: int) -> str:
    return f"{count:,} {'was' if count == 1 else 'were'}"


def _who_decided(sample: Sample) -> str:
    statuses, validators = sample.census["statuses"], sample.census["validators"]
    people = [
        f"{name or 'people not named in the files'} ({count:,})"
        for name, count in sorted(validators.items(), key=lambda item: (-item[1], item[0]))
    ]
    wording = {
        Status.VALIDATED: f"validated by {get_text_list(people, 'and')}",
        Status.IMPORTED: "taken over from the source files",
        Status.AUTOMATIC: "accepted from the model without a person's check",
    }
    parts = [f"{_were(statuses[s])} {words}" for s, words in wording.items() if s in statuses]
    day = format_date(timezone.localtime(sample.created_at), "j F Y")
    total = sum(statuses.values())
    names = f"{total:,} annotated name{'' if total == 1 else 's'}"
    return f"On {day} the edition held {names}: {'; '.join(parts)}."


def _what_was_found(sample: Sample, figures: Report, read: Sequence[AuditPassage]) -> str:
    assert figures.precision and figures.recall
    units = "documents or parts of long documents" if sample.census["divided"] else "documents"
    whole = len(read) == sample.population
    extent = "all" if whole else f"a random sample of {len(read):,} of"
    readers = get_text_list(sorted({passage.username for passage in read}), "and")
    text = (
        f"In an audit, {readers} read in full {extent} its {sample.population:,} {units} as they "
        f"then stood, and found {figures.wrong:,} of {figures.annotations:,} annotations wrong "
        f"and {figures.missing:,} missing. That gives a precision of "
        f"{_share(figures.precision, whole)} and a recall of {_share(figures.recall, whole)}."
    )
    if figures.automatic_precision:
        text += (
            f" Among the {figures.automatic:,} automatic links read, the precision is "
            f"{_share(figures.automatic_precision, whole)}."
        )
    if own := sum(passage.own for passage in read):
        text += f" Of the annotations read, {_were(own)} checked by the person who validated them."
    return text


def _share(estimate: Estimate, exact: bool) -> str:
    """A percentage that is never rounded up to 100."""
    value = f"{min(estimate.value, 0.999) if estimate.value < 1 else 1:.1%}"
    return value if exact else f"{value} (95% confidence interval {estimate.interval})"
