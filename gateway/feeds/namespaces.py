"""The vocabularies found in feeds, by their usual prefixes."""

XML_PREFIX = "xml"

_VOCABULARIES = {
    "rss": ("http://purl.org/rss/1.0/", "http://my.netscape.com/rdf/simple/0.9/"),
    "atom": ("http://www.w3.org/2005/Atom", "http://purl.org/atom/ns#"),
    "rdf": ("http://www.w3.org/1999/02/22-rdf-syntax-ns#",),
    "content": ("http://purl.org/rss/1.0/modules/content/",),
    "dc": ("http://purl.org/dc/elements/1.1/", "http://purl.org/dc/elements/1.0/"),
    "dcterms": ("http://purl.org/dc/terms/",),
    "media": ("http://search.yahoo.com/mrss/", "http://video.search.yahoo.com/mrss"),
    "itunes": ("http://www.itunes.com/dtds/podcast-1.0.dtd",),
    "sy": ("http://purl.org/rss/1.0/modules/syndication/",),
    "fr": ("http://purl.org/rss/1.0/modules/fr/",),
    "thr": ("http://purl.org/syndication/thread/1.0",),
    "enc": ("http://purl.oclc.org/net/rss_2.0/enc#",),
    "xhtml": ("http://www.w3.org/1999/xhtml",),
    "feedburner": ("http://rssnamespace.org/feedburner/ext/1.0",),
    "podcast": (
        "https://podcastindex.org/namespace/1.0",
        "https://github.com/Podcastindex-org/podcast-namespace/blob/main/docs/1.0.md",
    ),
    "yandex": ("http://news.yandex.ru",),
}


def _loosely(namespace: str) -> str:
    return namespace.lower().partition("://")[2].rstrip("/#")


_PREFIXES = {_loosely(each): prefix for prefix, namespaces in _VOCABULARIES.items() for each in namespaces}


def usual_prefix(namespace: str) -> str | None:
    """Returns a namespace's usual prefix, ignoring https, letter case and a last slash, which publishers get wrong."""
    return _PREFIXES.get(_loosely(namespace))


def usual_namespace(prefix: str) -> str:
    return _VOCABULARIES.get(prefix, (f"urn:undeclared:{prefix}",))[0]
