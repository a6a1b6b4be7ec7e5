"""Telling the language of a text by its commonest small words."""

import re
from collections import Counter

_WORDS = {
    "en": "the and of to that is was with you for have not be which it my this are from will his",
    "fr": "le la les et de des que je vous est une pour dans qui pas ne du au il avec nous ce sur",
    "de": "und der die das ich nicht ist zu mit den von dem sie ein auf mir es auch sich daß für",
    "it": "che di il la non per del della un con le si mi da ho sono gli nel più questo ed",
    "es": "que de el la los en por con las una su del se no es para lo al muy pero como",
    "pt": "que de não os uma com para do da em se por ao as dos mais muito meu",
    "nl": "de het een en van ik dat niet te is op zijn met voor aan mij heb ook maar zal wel",
    "la": "et in est ad ut non cum quod qui sed quae enim ab esse sunt atque mihi tibi autem ac",
    "sv": "och att det som jag är på av för med inte till har den mig om ett så men icke",
    "da": "og at det som jeg er på af for med ikke til har den mig om et så men paa",
    "pl": "nie się na że do to jest jak ale co od po tak mi jego przez już",
    "cs": "se na je že to do jsem ale jak by pro tak který mi jako již",
    "hu": "az és hogy nem is egy meg de van csak már volt én ha még vagy el mint",
    "ru": "не на что он как по это но из за вы так его мне",
    "el": "και το να του της την των με που για δεν τον στο από είναι",
}
_LANGUAGES_OF: dict[str, list[str]] = {}
for _language, _words in _WORDS.items():
    for _word in set(_words.split()):
        _LANGUAGES_OF.setdefault(_word, []).append(_language)
# The three-letter codes of ISO 639-2, which TEI headers often use.
_CODES = {
    long: codes[:2]
    for codes in (
        *("en eng", "fr fra fre", "de deu ger", "it ita", "es spa", "pt por", "nl nld dut"),
        *("la lat", "sv swe", "da dan", "pl pol", "cs ces cze", "hu hun", "ru rus", "el ell gre"),
    )
    for long in codes.split()
}
# Single letters are left out: most are initials or abbreviations.
_WORD = re.compile(r"[^\W\d_]{2,}")
_CODE = re.compile(r"[a-z]{2,3}(?![a-z])")
SAMPLE = 20_000
LEAST_WORDS = 4
LEAST_SHARE = 0.1


def identify(text: str) -> str:
    """A two-letter code, or nothing if the text is too short, mixed or in another language."""
    words = _WORD.findall(text[:SAMPLE].lower())
    hits: Counter[str] = Counter()
    for word, uses in Counter(words).items():
        for language in _LANGUAGES_OF.get(word, ()):
            hits[language] += uses
    (best, most), (_, second) = [*hits.most_common(2), ("", 0), ("", 0)][:2]
    return best if most >= max(LEAST_WORDS, LEAST_SHARE * len(words), 1.25 * second) else ""


def language_of(text: str, declared: str = "") -> str:
    """Headers are often copied from a template, so the text overrules what its file declares.

    A declared language that `identify` does not know is trusted: Catalan would pass for Spanish.
    """
    match = _CODE.match(declared.lower())
    code = _CODES.get(match[0], match[0]) if match and match[0] not in ("und", "mul") else ""
    return code if code and code not in _WORDS else identify(text) or code
