"""Reading a register's headings as the names that a text would use."""

import re
from dataclasses import replace

from linking.records import Entity

_YEAR = r"(?:ca?\.? ?|approximately |um )?(\d{3,4})(?:/\d{1,4})?\??( ?B\.?C\.?E?\.?| v\. ?Chr\.)?"
_LIFE = re.compile(rf"[,(\[ ]\s*(?=[^)]*\d)(?:{_YEAR}|\?)? ?[-–] ?(?:{_YEAR}|\?)?\s*[)\]]?\.?$")
_OTHER_DATES = re.compile(r",[^,]*\d{3}[^,]*")
_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^][]*)\]")
_SUBTITLE = re.compile(r"[:;/,]|(?<=[^\W\d_]{4})\. | [-–—] ")
_LONGEST = 400


def expanded(entry: Entity) -> Entity:
    """The entry with its names in running order, and with any dates that its heading gives.

    "Genlis, Félicité, comtesse de, 1746-1830" is also "Félicité Genlis" and "comtesse de Genlis".
    """
    written = [name[:_LONGEST] for name in (entry.label, *entry.aliases)]
    date = end_date = None
    if "PER" in entry.types or not entry.types:
        date, end_date = _life(written[0])
        forms = [form for name in written for form in _person_forms(name)]
    else:
        forms = [form for name in written for form in _other_forms(name)]
    label, *aliases = dict.fromkeys(filter(None, (" ".join(f.split()) for f in forms))) or [""]
    return replace(
        entry,
        label=label or entry.label,
        aliases=tuple(aliases),
        date=entry.date or date,
        end_date=entry.end_date or end_date,
    )


def _life(heading: str) -> tuple[str | None, str | None]:
    if not (found := _LIFE.search(heading)):
        return None, None
    born, born_before, died, died_before = found.groups()
    return _year(born, born_before or died_before), _year(died, died_before)


def _year(digits: str | None, before_christ: str | None) -> str | None:
    return digits and f"{'-' if before_christ else ''}{digits:0>4}"


def _person_forms(heading: str) -> list[str]:
    heading = _OTHER_DATES.sub("", _LIFE.sub("", heading))
    family, *others = (part.strip() for part in _BRACKETED.sub(" ", heading).split(","))
    given = others[0] if others else ""
    forms = [f"{given} {family}", *(f"{title} {family}" for title in others[1:])]
    if others[1:]:
        forms.append(f"{given} {' '.join(others[1:])} {family}")
    # Brackets hold a nickname or a maiden name.
    for inside in map("".join, _BRACKETED.findall(heading)):
        forms.append(f"{given} {inside} {family}")
    return forms


def _other_forms(heading: str) -> list[str]:
    bare = _BRACKETED.sub(" ", heading)
    main = _SUBTITLE.split(bare, 1)[0]
    return [
        bare if any(map(str.isalnum, bare)) else heading,
        heading,
        main if len(main) > 3 else "",
    ]
