"""Small words that play the same part in several languages.

The shipped tagger learned from Italian. Through these classes, what it knows of "di", "nel" and
"conte" carries over to "von", "dans" and "Earl".
"""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from linking.detection.tokens import BREAK, Tokens, shift

_CLASSES = {
    "article": """il lo la i gli le l un uno una les une the an der die das den dem ein eine einer
        einem einen el los las""",
    "of": """di d de del dello della dell dei degli delle du des of von van vom""",
    "in": """in nel nello nella nell nei negli nelle en dans im ins nach at near presso bei""",
    "to": """a ad à al allo alla all ai agli alle au aux to zu zum zur da dal dalla dall from aus
        ab ex""",
    "and": """e ed et and und y o or ou oder ac atque""",
    "title": """sig signor signore signora conte contessa marchese don padre abate prof professor
        dott on onorevole monsignor cardinale san santo re papa monsieur madame mme mlle comte abbé
        roi saint mr mrs miss sir lord lady dr earl king st herr herrn hr frau fräulein graf gräfin
        könig kaiser señor doña dominus dominum domino sanctus rex zio zia uncle aunt oncle onkel
        tante frater reverend ministro presidente senatore collega amico""",
    "dear": """caro cara carissimo carissima gentile gentilissimo egregio illustrissimo devotissimo
        affezionatissimo dear dearest yours cher chère lieber liebe liebster verehrter querido""",
    "date": """gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre
        dicembre january february march april may june july august september october november
        december monday tuesday wednesday thursday friday saturday sunday janvier février mars avril
        mai juin juillet août septembre octobre décembre januar februar märz juni juli oktober
        dezember montag dienstag mittwoch donnerstag freitag samstag sonntag""",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}


def word_class(word: str) -> str | None:
    return _CLASS_OF.get(word.lower())


def greetings(tokens: Tokens) -> NDArray[np.bool_]:
    """The "Caro" of "Caro Carlo", which is no first name."""
    opens = shift(tokens.where(lambda word: word in (BREAK, ".")), -1)
    return opens & tokens.where(lambda word: word_class(word) == "dear")


_GERMAN = re.compile(r"und|ich|nicht|ist|mit|das|dem|auf|sich|eine?|zu|mir|auch|nach|wir|von")
_DETERMINER = re.compile(
    r"d(er|ie|as|en|em|es)|[aiv]m|[ai]ns|zu[mr]|beim|aufs|etwas|nichts|zwei|drei|vier"
    r"|([dkms]?ein|ihr|unse?r|eue?r|dies|jen|jed|all|viel|manch|einig|solch|welch)(e[mnrs]?)?"
)
_ADJECTIVE = re.compile(r"[a-zäöüßſ]{3,}e[mnrs]?")
_NOUN = re.compile(r"\w{2,}(ung|heit|keit|schaft|tion|tät|niss?|th?um|lich|isch)(e[mnrs]?|s)?")
_PRONOUN = re.compile(r"Sie|Ihnen|Du|Di(r|ch)|Euch|(Ihr|Dein|Eue?r)(e[mnrs]?)?")


def german_nouns(tokens: Tokens) -> NDArray[np.bool_]:
    """Words that have a capital only because German gives one to every noun.

    They show by their ending, or by following a determiner often in their document.
    """

    def matching(pattern: re.Pattern[str], form: Callable[[str], str] = str) -> NDArray[np.bool_]:
        return tokens.where(lambda word: pattern.fullmatch(form(word)) is not None)

    hints = np.bincount(tokens.document, matching(_GERMAN, str.lower))
    german = (hints > np.maximum(0.025 * np.diff(tokens.bounds), 1))[tokens.document]
    if not german.any():
        return german
    determiner, adjective = matching(_DETERMINER, str.lower), matching(_ADJECTIVE)
    after_adjective = shift(adjective, -1) & (shift(determiner, -2) | shift(adjective, -2))
    determined = tokens.share_at(shift(determiner, -1) | after_adjective) >= 0.4
    return german & (determined | matching(_NOUN) | matching(_PRONOUN))
