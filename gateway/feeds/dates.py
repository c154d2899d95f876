"""Dates as sites really write them. One with no zone is taken as UTC."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone

_ENGLISH = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# How month names start, without accents, in the languages whose sites most often localise their feeds.
_MONTH_STARTS = [
    "jan ene gen янв січ sty oca led",
    "feb fev фев лют lut sub uno",
    "mar mrz mrt maa maer мар бер bre",
    "apr avr abr апр кві kwi nis dub",
    "may mai mag mei maj мая маи тра kve",
    "jun juin giu июн чер cze haz",
    "jul juil lug июл лип lip tem",
    "aug aou ago авг сер sie agu srp",
    "sep set сен вер wrz eyl zar",
    "oct okt ott out окт жов paz eki rij",
    "nov ноя лис lis kas",
    "dec dez dic des дек гру gru ara pro",
]
_MONTHS = {start: name for name, starts in zip(_ENGLISH, _MONTH_STARTS, strict=True) for start in starts.split()}
_ZONE_HOURS = {
    "UT": 0,
    "UTC": 0,
    "GMT": 0,
    "Z": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "SAST": 2,
    "EEST": 3,
    "MSK": 3,
    "MSD": 4,
    "IST": 5.5,
    "WIB": 7,
    "HKT": 8,
    "SGT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "BRT": -3,
    "ADT": -3,
    "AST": -4,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "ET": -5,
    "CT": -6,
    "MT": -7,
    "PT": -8,
    "PDT": -7,
    "PST": -8,
    "AKDT": -8,
    "AKST": -9,
    "HST": -10,
}
_ZONES = {name: timezone(timedelta(hours=hours)) for name, hours in _ZONE_HOURS.items()}
_RFC_822 = re.compile(
    r"(?:[A-Za-z]{3}, )?(\d\d?) ([A-Z][a-z]{2}) (\d{4}) (\d\d):(\d\d):(\d\d) ?(?:([+-]\d\d)(\d\d)|([A-Z]+))"
)
_WORD = re.compile(r"(?<![^\W\d])[^\W\d_]{2,}\.?")
_LEADING_WEEKDAY = re.compile(r"^[^\W\d]+(?:-\w+)?\.?,\s*")
_PLACE = re.compile(r"\b[A-Z][a-z]+/[A-Z][A-Za-z_]+\b")
_END_OF_DAY = re.compile(r"(?<=[ T])24:00")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\(.*?\)| [àaвo] ", " "),
        (r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]", r"\1-\2-\3 "),
        (r"(\d\d?) (\d\d?)[月월] (\d{4})", r"\3-\2-\1"),
        (r"(\d\d?)\s*[h时時시]\s*(\d\d)[分분]?", r"\1:\2"),
        (r"(?:下午|午後|오후)\s*([\d:]+)", r"\1 PM"),
        (r"(?:GMT|UTC?)\s?(?=[+-]\d)", ""),  # dateutil reads GMT+2 as POSIX does
        (r"(:\d\d) 0000$", r"\1 +0000"),
        (r"(:\d\d ?[+-])(\d{3})$", r"\g<1>0\2"),
    )
]
_EARLIEST_YEAR = 1971  # 0001 and 1970 stand for "unknown"


def first(texts: Iterable[str]) -> datetime | None:
    return next(filter(None, map(parse, texts)), None)


def parse(text: str) -> datetime | None:
    text = " ".join(text.split())[:100]
    try:
        date = (_standard(text) or _loose(text)) if text else None
        if date is None or not _EARLIEST_YEAR <= date.year < 9999:
            return None
        return date if date.utcoffset() is not None else date.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, OSError):
        return None


def _standard(text: str) -> datetime | None:
    if (match := _RFC_822.fullmatch(text)) and match[2].lower() in _ENGLISH:
        day, month, year, hour, minute, second, hours, minutes, zone = match.groups()
        offset = timedelta(hours=int(hours), minutes=int(hours[0] + minutes)) if hours else None
        return datetime(
            *(int(year), _ENGLISH.index(month.lower()) + 1, int(day)),
            tzinfo=_ZONES.get(zone, UTC) if offset is None else timezone(offset),
        ) + timedelta(hours=int(hour), minutes=int(minute), seconds=int(second))
    if text.isdecimal() and len(text) in (10, 13):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _loose(text: str) -> datetime | None:
    from dateutil import parser, tz

    if (place := _PLACE.search(text)) and (zone := tz.gettz(place[0])):
        date = _loose(text.replace(place[0], ""))
        return date and (date if date.utcoffset() else date.replace(tzinfo=zone))
    if _END_OF_DAY.search(text):
        date = _loose(_END_OF_DAY.sub("00:00", text))
        return date and date + timedelta(days=1)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = "".join(sign for sign in unicodedata.normalize("NFD", text) if not unicodedata.combining(sign))
    text = text if re.match(r"\w+\.?, \d\d?,? \d{4}", text) else _LEADING_WEEKDAY.sub("", text)
    words = [match for match in _WORD.finditer(text) if _month(match[0])]
    month = words[-1] if words else None  # an earlier one is a weekday: Spanish "mar" is Tuesday

    def translate(word: re.Match[str]) -> str:
        if month and word.span() == month.span():
            return f" {_month(word[0])} "
        upper = word[0].rstrip(".").upper()
        return f" {upper} " if upper in _ZONES or upper in ("AM", "PM") else " "

    text = _WORD.sub(translate, text).strip(" ,")
    day_first = re.match(r"\d\d?\.\d\d?\.", text) is not None
    # The default year is out of range, so a date with no year is no date.
    return parser.parse(text, default=datetime(1904, 1, 1), dayfirst=day_first, fuzzy=True, tzinfos=_zone)


def _month(word: str) -> str | None:
    word = word.lower()
    return _MONTHS.get(word[:4]) or _MONTHS.get(word[:3])


def _zone(name: str | None, offset: int | None) -> timezone:
    return timezone(timedelta(seconds=offset)) if offset else _ZONES.get(name or "", UTC)
