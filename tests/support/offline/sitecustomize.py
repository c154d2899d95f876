"""Makes every look-up and connection beyond loopback fail. Child processes get it through PYTHONPATH."""

import errno
import ipaddress
import socket
import sys


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost")
    return address.is_loopback or address.is_unspecified


def _guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        if not _is_local(arguments[0]):
            raise socket.gaierror(socket.EAI_AGAIN, "tests look up loopback names only")
    elif event in ("socket.connect", "socket.sendto"):
        target = arguments[1]
        if isinstance(target, tuple) and not _is_local(target[0]):
            raise OSError(errno.ENETUNREACH, "tests connect to loopback only")


sys.addaudithook(_guard)
