"""One pass of polling, with delivery running beside it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import typer

from gateway import wording
from gateway.app import App
from gateway.cli import terminal
from gateway.cli.program import Exit
from gateway.deliver import Delivery, deliver
from gateway.model import Subscription
from gateway.polling import Poller
from gateway.refresh import Outcome

_DELIVERY_PERIOD = 0.5


@dataclass(frozen=True, slots=True)
class Pass:
    outcomes: list[Outcome]
    delivery: Delivery


def fetch_due(app: App, everything: bool) -> Pass:
    async def poll(poller: Poller) -> Sequence[Outcome | None]:
        polls = await poller.start_due(everything)
        with terminal.progress(len(polls)) as step:
            for each in polls:
                each.add_done_callback(lambda _: step())
            return await asyncio.gather(*polls)

    return asyncio.run(_run(app, poll))


def fetch_one(app: App, subscription: Subscription) -> Pass:
    return asyncio.run(_run(app, lambda poller: asyncio.gather(poller.poll_now(subscription))))


def first_fetch(app: App, subscription: Subscription) -> Pass:
    return asyncio.run(_run(app, lambda poller: asyncio.gather(poller.first_poll(subscription))))


def exit_if_mail_waits(result: Pass) -> None:
    if result.delivery.error:
        waiting = wording.count(result.delivery.waiting, "message")
        terminal.complain(f"{waiting} still to deliver: {result.delivery.error}. Nothing is lost; run 'fetch' again.")
        raise typer.Exit(Exit.MAIL_WAITING)


async def _run(app: App, poll: Callable[[Poller], Awaitable[Sequence[Outcome | None]]]) -> Pass:
    delivered = 0
    async with Poller(app) as poller:
        polling = asyncio.ensure_future(poll(poller))
        while not (await asyncio.wait([polling], timeout=_DELIVERY_PERIOD))[0]:
            delivered += (await asyncio.to_thread(deliver, app)).delivered
    delivery = deliver(app)
    if delivered or delivery.delivered:
        app.database.release_space()
    return Pass([outcome for outcome in polling.result() if outcome], delivery)
