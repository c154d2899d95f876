"""Which addresses may be connected to, and who is told the owner's credentials.

The operator may subscribe to anything, and other accounts to public addresses. An address that came from
fetched content may be private only on the host and port of a subscription of the operator's, and only if
that was private when it was subscribed to.
"""

import ipaddress
from collections.abc import Iterable

import httpx

from gateway.common.model import FetchAccess

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")  # older Pythons take most of it for global


def is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
    if address in _NAT64:
        return is_public(ipaddress.IPv4Address(int(address) & 0xFFFFFFFF))
    if carried := address.ipv4_mapped or address.sixtofour:
        return is_public(carried)
    return address.is_global and address in _GLOBAL_UNICAST


def is_allowed(address: Address, opened: Iterable[Network]) -> bool:
    """Returns whether we may connect to an address that the owner has not vouched for."""
    return is_public(address) or any(address in network for network in opened)


def vouched_for(url: httpx.URL, access: FetchAccess) -> bool:
    """Returns whether a private `url` that came from content is on the subscription's own private server."""
    return bool(access.private) and _server(url) == _server(httpx.URL(access.url))


def may_see_credentials(url: httpx.URL, access: FetchAccess) -> bool:
    own = httpx.URL(access.url)
    if (url.scheme, _server(url)) == (own.scheme, _server(own)):
        return True
    return url.host == own.host and (_server(own)[1], url.scheme, _server(url)[1]) == (80, "https", 443)


def port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _server(url: httpx.URL) -> tuple[str, int]:
    return url.host, port(url)
