"""Runs a style sheet or a selector that may never end, as a script for the sandbox.

The argument names the job. Standard input has the program, a NUL and the document, in UTF-8. A style sheet
comes from the web, so it may read no file and reach no network. This module imports nothing of the rest.
"""

import sys
from contextlib import suppress

from lxml import etree

MAX_OUTPUT = 10 * 2**20


class _NoIncludes(etree.Resolver):
    def resolve(self, url: str, public_id: str | None, context: object) -> None:  # type: ignore[override]
        raise OSError("a style sheet may not include another file")


def _transform(sheet: bytes, page: bytes) -> bytes:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities="internal", no_network=True)
    parser.resolvers.add(_NoIncludes())
    transformation = etree.XSLT(etree.fromstring(sheet, parser), access_control=etree.XSLTAccessControl.DENY_ALL)
    result = transformation(etree.fromstring(page, parser))
    return b"" if result.getroot() is None else str(result).encode()


def _select(path: bytes, page: bytes) -> bytes:
    """Runs a selector and returns nothing, only to show that it ends in time."""
    root = etree.fromstring(page or b" ", etree.HTMLParser(encoding="utf-8"))
    for attempt in () if root is None else (path, b"/" + path):
        with suppress(etree.XPathError):
            root.xpath(attempt.decode())
    return b""


def main() -> None:
    try:
        output = {"transform": _transform, "select": _select}[sys.argv[1]](*sys.stdin.buffer.read().split(b"\0", 1))
    except (etree.Error, OSError, MemoryError, ValueError, LookupError) as error:
        sys.exit(str(error)[:200] or "it needs too much memory")
    if len(output) > MAX_OUTPUT:
        sys.exit("its output is too large")
    sys.stdout.buffer.write(output)


if __name__ == "__main__":
    main()
