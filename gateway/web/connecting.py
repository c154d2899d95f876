"""Sends a request over whichever of a host's addresses connects first (RFC 8305)."""

import asyncio

import httpx

from gateway.web.routing import Route

CONNECT_SECONDS = 15
_HEAD_START = 0.25  # seconds that each address has before the next is tried beside it
_CONNECTED = "connection.connect_tcp.complete"


async def send(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, route: Route, headers: httpx.Headers
) -> httpx.Response:
    """Sends the request, only once: as soon as one address connects, the other attempts end."""
    extensions: dict[str, object] = {"timeout": {"connect": CONNECT_SECONDS}}
    targets = [url]
    if not route.proxy:
        extensions["sni_hostname"] = url.raw_host.decode("ascii").rstrip(".")
        targets = [url.copy_with(host=str(address)) for address in route.addresses]

    async def attempt(target: httpx.URL, **more: object) -> httpx.Response:
        return await transport.handle_async_request(
            httpx.Request("GET", target, headers=headers, extensions=extensions | more)
        )

    if len(targets) == 1:
        return await attempt(targets[0])
    running: dict[asyncio.Task[httpx.Response], httpx.URL] = {}
    connected: set[object] = set()
    errors = []

    async def trace(event: str, _: object) -> None:
        if event != _CONNECTED:
            return
        if connected & running.keys():  # both connected within one round of the loop
            await asyncio.Event().wait()
        connected.add(winner := asyncio.current_task())
        for loser in [each for each in running if each is not winner and not each.done()]:
            loser.cancel()
            targets.append(running[loser])  # in case TLS fails with the winner

    try:
        while targets or running:
            if targets and not connected & running.keys():
                target = targets.pop(0)
                running[asyncio.create_task(attempt(target, trace=trace))] = target
            is_racing = targets and not connected & running.keys()
            done, _ = await asyncio.wait(
                running, timeout=_HEAD_START if is_racing else None, return_when=asyncio.FIRST_COMPLETED
            )
            for task in done:
                del running[task]
                if task.cancelled():
                    continue
                if not isinstance(error := task.exception(), httpx.ConnectError | httpx.ConnectTimeout):
                    return task.result()
                errors.append(error)
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    raise max(errors, key=lambda error: "certificate" in str(error).lower())
