"""Describes an enclosure in words."""

import mimetypes
from urllib.parse import unquote

from gateway.markup import one_line, shortened
from gateway.model import Enclosure

_ACTIONS = {"audio": "Listen", "video": "Watch", "image": "Picture"}
_SMALLEST_REAL_SIZE = 2000  # publishers who do not know the size write 1, or 1234


def kind(enclosure: Enclosure) -> str:
    media_type = enclosure.media_type or mimetypes.types_map.get("." + _file_name(enclosure).rpartition(".")[2], "")
    return media_type.partition("/")[0]


def action(enclosure: Enclosure) -> str:
    return _ACTIONS.get(kind(enclosure), "Download")


def details(enclosure: Enclosure) -> str:
    parts = [
        shortened(_file_name(enclosure), 60),
        _length(enclosure.seconds or 0),
        _size(enclosure.size or 0),
    ]
    return " · ".join(filter(None, parts))


def _file_name(enclosure: Enclosure) -> str:
    return one_line(unquote(enclosure.url.partition("?")[0].rstrip("/").rpartition("/")[2]))


def _length(seconds: int) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if seconds >= 60 else f"{seconds} s" if seconds else ""


def _size(size: int) -> str:
    if size < _SMALLEST_REAL_SIZE:
        return ""
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:.3g} {unit}" if size / scale < 999 else f"{size / scale:.0f} {unit}"
