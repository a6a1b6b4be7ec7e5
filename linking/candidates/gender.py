"""Whether a name is a woman's or a man's: "Mrs Sneyd" is not Charles Sneyd."""

from collections.abc import Iterable

_WORDS = {
    1: """
        mrs miss ms lady madam dame queen princess duchess countess marchioness baroness wife
        widow mother sister daughter aunt niece nee mme mlle madame mademoiselle reine princesse
        duchesse comtesse marquise baronne epouse veuve mere soeur fille tante frau fraulein frl
        konigin kaiserin prinzessin furstin herzogin grafin freifrau baronin gattin ehefrau witwe
        mutter schwester tochter nichte geb signora signorina donna suor regina principessa
        duchessa contessa marchesa moglie madre sorella figlia zia senora dona reina hermana hija
        mevrouw""",
    -1: """
        mr sir lord king prince duke earl count baron captain colonel general bishop rev husband
        father brother uncle nephew monsieur roi duc comte marquis abbe mari pere frere fils oncle
        herr herrn hr hrn konig kaiser prinz furst herzog graf freiherr gatte vater bruder sohn
        onkel neffe signor signore don fra principe duca conte marchese marito padre fratello
        figlio zio senor rey hermano hijo""",
}
_GENDER = {word: gender for gender, words in _WORDS.items() for word in words.split()}
_FEMININE_ENDINGS = "a", "ie", "ine", "tte", "ise", "eth", "lle", "nne"


def stated_gender(words: Iterable[str]) -> int:
    """By the first folded word that is a title or a word of kinship: 1 female, -1 male, else 0."""
    return next((_GENDER[word] for word in words if word in _GENDER), 0)


def likely_gender(names: Iterable[str], description: str) -> float:
    """A person's, from folded names and description. A forename's ending counts for half."""
    words = [word for name in names for word in name.split()]
    if stated := stated_gender(words) or stated_gender(description.split()[:2]):
        return stated
    return 0 if len(words) < 2 else 0.5 if words[0].endswith(_FEMININE_ENDINGS) else -0.5
