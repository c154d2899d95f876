"""Runs a rule file on a page and returns nothing, as a script for the sandbox, only to show that it ends in time.

Standard input has the file's name and text, the page's address and text, and whether the page is XML, as JSON.
"""

import json
import sys

from gateway.pages import documents, links, rules


def main() -> None:
    name, rule, url, text, is_xml = json.load(sys.stdin.buffer)
    page = documents.read(text.encode(errors="replace"), url, f"text/{'xml' if is_xml else 'html'}; charset=utf-8")
    try:
        parsed = rules.parse({name: rule.encode()})
        for script in parsed.scripts:
            script.run(page)
        if chosen := parsed.for_style_sheet(page.style_sheet):
            links.by_rule(page, chosen.text_path, chosen.address_path)
    except MemoryError:
        sys.exit("it needs too much memory")


if __name__ == "__main__":
    main()
