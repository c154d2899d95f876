"""Patterns were once run by RE2, and those that users have stored must keep their meaning."""

import random
import sys

import pytest

from gateway.common import patterns

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RE2 is installed on Linux only")

PIECES = [
    r"a",
    r"b",
    r"K",
    r"é",
    r"É",
    r"1",
    r"_",
    r"-",
    r".",
    r"^",
    r"$",
    r"|",
    r"(",
    r"(",
    r")",
    r")",
    r"(?:",
    r"(?i)",
    r"(?-i)",
    r"(?-i:",
    r"(?m)",
    r"(?s)",
    r"(?U)",
    r"(?P<n>",
    r"(?<m>",
    r"*",
    r"+",
    r"?",
    r"*?",
    r"{2}",
    r"{1,2}",
    r"{2,}",
    r"{,2}",
    r"{e}",
    r"{",
    r"}",
    r"]",
    r"\b",
    r"\A",
    r"\z",
    r"\d",
    r"\D",
    r"\s",
    r"\S",
    r"\w",
    r"\W",
    r"\pL",
    r"\PL",
    r"\pN",
    r"\p{Greek}",
    r"\p{^Greek}",
    r"\P{^Latin}",
    r"\n",
    r"\.",
    r"\-",
    r"\x41",
    r"\x{e9}",
    r"\x{1F600}",
    r"\101",
    r"\0",
    r"\Qa.\E",
    r"\Q(",
    r"[ab]",
    r"[^a]",
    r"[a-z]",
    r"[^\d\s]",
    r"[\W1]",
    r"[^\Wa]",
    r"[]a]",
    r"[^]a]",
    r"[a-]",
    r"[\d-x]",
    r"[[:alpha:]]",
    r"[[:^alpha:]b]",
    r"[[:punct:]]",
    r"[[a]",
    r"[a&&b]",
    r"[\x{e0}-\x{ff}]",
    r"\1",
    r"\Z",
    r"\e",
    r"\h",
    r"(?=",
    r"(?<!",
    r"(?#",
    r"[",
    r"[b-a]",
    r"[[:nope:]]",
    r"\p{Nope}",
    r"\x{110000}",
    r"{1001}",
    r"{2,1}",
    r"{01}",
]
SIGNS = [*"aabAkK\u212aéÉ1٣_-.(]{},e&λ \n\v\xa0😀", "a.", "{,2}"]


def by_re2(source):
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = False, False, True
    try:
        return re2.compile(source, options)
    except re2.error:
        return None


@pytest.mark.parametrize(
    ("source", "text", "fits"),
    [
        (r"\QC++ (beta)\E", "c++ (beta) is out", True),
        (r"\x{20AC}\d", "€5", True),
        (r"\bcaf\b", "café", True),
        (r"end$", "end\n", False),
        (r"(?m)end$", "end\nmore", True),
        (r"\d", "٣", False),
        (r"a{,2}", "a", False),
        (r"(?:color){e<=1}", "colour", False),
        (r"x(?-i)a|b", "B", False),
        (r"\Bat\B", "late", True),
    ],
)
def test_where_the_two_libraries_differ(source, text, fits):
    assert bool(patterns.compiled(source).search(text)) is bool(by_re2(source).search(text)) is fits


def test_any_pattern_is_refused_or_matches_as_in_re2():
    chance, usable = random.Random(1), 0
    for _ in range(4000):
        source = "".join(chance.choices(PIECES, k=chance.randint(1, 5)))
        if (theirs := by_re2(source)) is None:
            with pytest.raises(patterns.BadPattern):
                patterns.compiled(source)
            continue
        ours, usable = patterns.compiled(source), usable + 1
        for text in ("".join(chance.choices(SIGNS, k=chance.randint(0, 6))) for _ in range(25)):
            assert bool(ours.search(text)) == bool(theirs.search(text)), (source, text)
    assert usable > 1000
