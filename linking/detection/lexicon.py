"""Small words that play the same part in several languages.

Through these classes, what a tagger knows of "di", "nel" and "conte" carries over to "von", "dans"
and "Earl".
"""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from linking.detection.tokens import BREAK, Tokens, shift

CLASSES = {
    "article": """il lo la i gli le l un uno una les une the an der die das den dem ein eine einer
        einem einen el los las""",
    "of": """di d de del dello della dell dei degli delle du des of von van vom""",
    "in": """in nel nello nella nell nei negli nelle en dans im ins nach at near presso bei""",
    "to": """a ad à al allo alla all ai agli alle au aux to zu zum zur da dal dalla dall from aus
        ab ex""",
    "and": """e ed et and und y o or ou oder ac atque""",
    "title": """sig signor signore signora conte contessa marchese don padre abate prof professor
        dott on onorevole monsignor cardinale san santo re monsieur madame mme mlle comte abbé roi
        saint mr mrs miss sir lord lady dr earl king st herr herrn hr frau fräulein graf gräfin
        könig kaiser señor doña dominus dominum domino sanctus rex reverend ministro presidente
        senatore collega amico professeur docteur doctor doktor mademoiselle messrs madam baron
        baronne baronin freiherr count countess comtesse duke duchess duc duchesse duca herzog
        marquis prince princess princesse prinz prinzen prinzessin principe fürst queen reine
        königin regina emperor empereur general général generale colonel oberst captain capitaine
        capt major admiral amiral bishop évêque bischof vescovo rev president président minister
        ministre sankt heer mevrouw""",
    "kin": """father mother brother sister son daughter wife husband uncle aunt cousin nephew niece
        père mère frère sœur soeur fils fille femme mari oncle tante cousine neveu nièce vater
        mutter bruder schwester sohn tochter gattin onkel vetter neffe nichte schwager madre
        fratello sorella figlio figlia moglie marito zio zia cugino nipote papa mama pater
        frater""",
    "my": """my your his her our their mon ma mes votre vos notre sa ses mein meine meinem meinen
        meiner meines dein deine deinem deinen deiner sein seine seinem seinen seiner ihre ihrem
        ihren ihrer unser unsere mio mia tuo tua suo sua nostro vostro""",
    "dear": """caro cara carissimo carissima gentile gentilissimo egregio illustrissimo devotissimo
        affezionatissimo dear dearest yours cher chère lieber liebe liebster verehrter querido""",
    "date": """gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre
        dicembre january february march april may june july august september october november
        december monday tuesday wednesday thursday friday saturday sunday janvier février mars avril
        mai juin juillet août septembre octobre décembre januar februar märz juni juli oktober
        dezember montag dienstag mittwoch donnerstag freitag samstag sonntag""",
}
_CLASS_OF = {word: name for name, words in CLASSES.items() for word in words.split()}


def word_class(word: str) -> str | None:
    return _CLASS_OF.get(word.lower())


_REPEAT = re.compile(r"(.)\1+")


def shape_of(word: str) -> str:
    """The pattern of a word: "Roma" gives "Xx", "ONU" gives "XX" and "1821" gives "d4"."""
    if word.isdigit():
        return f"d{min(len(word), 5)}"
    if not word[:1].isalnum():
        return {"’": "'", "“": "«", "„": "«", "”": "»", "–": "-", "—": "-"}.get(word, word)
    if word.isupper():
        return "I" if set(word) <= set("IVXLC") else "X" * min(len(word), 2)
    return _REPEAT.sub(
        r"\1", "".join("X" if c.isupper() else "d" if c.isdigit() else "x" for c in word)
    )[:3]


def greetings(tokens: Tokens) -> NDArray[np.bool_]:
    """The "Caro" of "Caro Carlo", which is no first name."""
    opens = shift(tokens.where(lambda word: word in (BREAK, ".")), -1)
    return opens & tokens.where(lambda word: word_class(word) == "dear")


_DETERMINER = re.compile(
    r"d(er|ie|as|en|em|es)|[aiv]m|[ai]ns|zu[mr]|beim|aufs|etwas|nichts|zwei|drei|vier"
    r"|([dkms]?ein|ihr|unse?r|eue?r|dies|jen|jed|all|viel|manch|einig|solch|welch)(e[mnrs]?)?"
)
_ADJECTIVE = re.compile(r"[a-zäöüßſ]{3,}e[mnrs]?")
_NOUN = re.compile(r"\w{2,}(ung|heit|keit|schaft|tion|tät|niss?|th?um|lich|isch)(e[mnrs]?|s)?")
_PRONOUN = re.compile(r"Sie|Ihnen|Du|Di(r|ch)|Euch|(Ihr|Dein|Eue?r)(e[mnrs]?)?")


def german_nouns(tokens: Tokens, german: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Words that have a capital only because German gives one to every noun.

    They show by their ending, or by following a determiner often in their document.
    """

    def matching(pattern: re.Pattern[str], form: Callable[[str], str] = str) -> NDArray[np.bool_]:
        return tokens.where(lambda word: pattern.fullmatch(form(word)) is not None)

    if not german.any():
        return german
    determiner, adjective = matching(_DETERMINER, str.lower), matching(_ADJECTIVE)
    after_adjective = shift(adjective, -1) & (shift(determiner, -2) | shift(adjective, -2))
    determined = tokens.share_at(shift(determiner, -1) | after_adjective) >= 0.4
    return german & (determined | matching(_NOUN) | matching(_PRONOUN))
