"""Reads the name of a month in any of the common languages, from Unicode's locale data."""

import unicodedata
from functools import cache, lru_cache

ENGLISH = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_LANGUAGES = (
    "af ar be bg bs ca cs cy da de de_AT el es et eu fa fi fr ga gl he hr hu hy id is it ka kk lt lv mk ms nb nl pl "
    "pt ro ru sk sl sq sr sr_Latn sv sw tr uk"
)
_OLDER_SPELLINGS = {"mrz": 3, "maerz": 3}
_SHORTEST = 3


@lru_cache(maxsize=1024)
def number(word: str, language: str = "") -> int | None:
    """Returns the number of the month that `word` names. None if it names none, or several despite `language`."""
    word = plain(word)
    if len(word) < _SHORTEST:
        return None
    english = {month for month, name in enumerate(ENGLISH, 1) if name.startswith(word)}
    known = _LANGUAGES.split()
    found = (language in known and _fitting(word, [language])) or english or _fitting(word, known)
    return found.pop() if len(found) == 1 else _OLDER_SPELLINGS.get(word)


def plain(word: str) -> str:
    """Returns the word in lower case, without accents or a full stop."""
    return without_accents(word).casefold().rstrip(".")


def without_accents(text: str) -> str:
    return "".join(sign for sign in unicodedata.normalize("NFD", text) if not unicodedata.combining(sign))


def _fitting(word: str, languages: list[str]) -> set[int]:
    names = [pair for language in languages for pair in _names(language)]
    exact = {month for name, month in names if name == word}
    return exact or {month for name, month in names if name.startswith(word)}


@cache
def _names(language: str) -> list[tuple[str, int]]:
    from babel import Locale

    months = Locale.parse(language).months
    tables = (months[use][width] for use in ("format", "stand-alone") for width in ("wide", "abbreviated"))
    # Catalan has "de març" and "d’abril".
    return [(plain(name.replace("’", " ").split()[-1]), month) for table in tables for month, name in table.items()]
