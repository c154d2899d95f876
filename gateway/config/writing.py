"""Changes settings in `config.toml`, and keeps the rest of the file, with its comments."""

from collections.abc import Mapping

import tomlkit
from w3lib.encoding import html_to_unicode

from gateway.config.home import Home
from mailstore import durable


def change(home: Home, values: Mapping[str, object]) -> None:
    """Sets each `section.key`, or removes it for None."""
    old = home.config.read_bytes() if home.config.exists() else b""
    document = tomlkit.parse(html_to_unicode(None, old)[1].replace("\r\n", "\n"))
    for name, value in values.items():
        section, _, key = name.partition(".")
        section = next((each for each in document if each.lower() == section), section)
        table = document.get(section, {})
        key = next((each for each in table if each.lower().replace("-", "_") == key), key)
        if value is not None:
            document.setdefault(section, tomlkit.table())[key] = value
        elif key in table:
            del table[key]
    durable.replace_file(home.config.resolve(), document.as_string().encode())
