"""Writes the table in settings.md from the code. Run: python docs/write_settings.py"""

import json
import re
from pathlib import Path

from pydantic import SecretStr

from gateway.config import settings

PAGE = Path(__file__).with_name("settings.md")
_TABLE = re.compile(r"(?<=<!-- Written by write_settings.py -->\n\n)(?:\|.*\n)*")


def table():
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, section in settings.sections().items():
        for key, field in section.model_fields.items() if name != "items" else ():
            is_unset = field.default in (None, "") or isinstance(field.default, SecretStr)
            default = "" if is_unset else f"`{json.dumps(field.default)}` "
            rows.append(f"| `{name}.{field.alias or key}` | {default}| {field.description} |")
    return "\n".join(rows) + "\n"


def page():
    return _TABLE.sub(lambda _: table(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
