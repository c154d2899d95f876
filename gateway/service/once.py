"""One pass of polling, with delivery running beside it, for those who run no `serve`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace

from gateway.common.model import Outcome, Subscription
from gateway.context.app import App
from gateway.context.job_locks import free_abandoned
from gateway.deliver.report import Delivery
from gateway.maintenance import digests, health
from gateway.refresh.poller import Poller
from gateway.refresh.processes import Processes
from gateway.service.account_worker import Office, Stores
from gateway.state import leases, outbox
from mailstore.remote.account import RemoteError

_DELIVERY_PERIOD = 0.5
_WAIT_FOR_COMMANDS = 3

Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
_Polling = Callable[[Poller], Awaitable[list[Outcome]]]


@dataclass(frozen=True, slots=True)
class Pass:
    outcomes: list[Outcome]
    deliveries: dict[str, Delivery]
    """By account."""


def fetch_due(app: App, all_accounts: bool, everything: bool, progress: Progress) -> Pass:
    """Also answers the Control and Unsubscribe folders, and does the calendar's work."""
    apps = [each for each in app.of_every_account() if each.reaches_store] if all_accounts else [app]
    only = None if all_accounts else app.account.id

    def find_due() -> list[leases.Wanted]:
        free_abandoned(app.database)
        return app.database.reading(lambda db: leases.candidates(db, app.database.now(), everything, only))

    async def poll(poller: Poller) -> list[Outcome]:
        if crew.is_at_work:
            with progress(len(due)) as step:
                return await crew.outcomes(step)
        polls = poller.start(await asyncio.to_thread(find_due))  # again, as the folders may have held commands
        with progress(len(polls)) as step:
            for each in polls:
                each.add_done_callback(lambda _: step())
            return [outcome for outcomes in await asyncio.gather(*polls) for outcome in outcomes]

    with Processes(app, due := find_due()) as crew:
        result = asyncio.run(_run(app, apps, poll, with_chores=True))
    return replace(result, outcomes=[each for each in result.outcomes if only in (None, each.subscription.account_id)])


def fetch_one(app: App, subscription: Subscription, is_new: bool = False) -> Pass:
    return asyncio.run(_run(app, [app], lambda poller: poller.poll_now(subscription, is_new), with_chores=False))


class _Errand:
    """One account's part in the pass. Its steps run in turn, and wait for no other account's."""

    def __init__(self, office: Office, with_chores: bool) -> None:
        self.office = office
        self._with_chores = with_chores
        self._rounds = [Delivery()]
        self._trouble = ""
        self.step: asyncio.Task[object] = asyncio.create_task(self._answer())

    @property
    def delivery(self) -> Delivery:
        delivered, set_aside = (
            sum(each.delivered for each in self._rounds),
            sum(each.set_aside for each in self._rounds),
        )
        return replace(self._rounds[-1], delivered=delivered, set_aside=set_aside)

    def deliver_meanwhile(self) -> None:
        is_in_trouble = self._trouble or any(each.error for each in self._rounds)  # its server is not hammered
        if self.step.done() and not self.step.exception() and not is_in_trouble:
            self.step = asyncio.create_task(self._deliver(wait=False))

    async def finish(self, poller: Poller) -> None:
        await self.step
        await poller.finish()
        if self._with_chores:
            await asyncio.to_thread(digests.send_due, self.office.app)
        last = await self._deliver()
        if self._with_chores and not (self._trouble or last.error):
            with suppress(RemoteError, OSError):  # the next run tries again
                await self.office.look_after_folders()
            last = await self._deliver()
        elif last.set_aside and not last.error:
            last = await self._deliver()  # the notice about it
        if self._with_chores and self.office.app.remote and not last.error:
            await asyncio.to_thread(self.office.destination.note, "" if last.delivered else self._trouble)

    async def _answer(self) -> None:
        if not self._with_chores:
            return
        try:
            await self.office.look_for_requests()
        except (RemoteError, OSError) as error:
            self._trouble = str(error)
        while await self.office.desk.answer_next():
            pass

    async def _deliver(self, wait: bool = True) -> Delivery:
        self._rounds.append(await self.office.deliver(wait))
        return self._rounds[-1]


async def _run(app: App, apps: list[App], poll: _Polling, with_chores: bool) -> Pass:
    async with Poller(app) as poller:
        stores = Stores()
        errands = {each.account.id: _Errand(Office(each, poller, stores), with_chores) for each in apps}
        try:
            # Commands come first, since they may pause or end a feed.
            if steps := [each.step for each in errands.values()]:
                await asyncio.wait(steps, timeout=_WAIT_FOR_COMMANDS if apps[1:] else None)
            polling = asyncio.ensure_future(poll(poller))
            # When the disk fails, polling and delivery fail together, and one complaint is enough.
            polling.add_done_callback(lambda done: done.cancelled() or done.exception())
            while not (await asyncio.wait([polling], timeout=_DELIVERY_PERIOD))[0]:
                with_mail = await asyncio.to_thread(app.database.reading, outbox.accounts_waiting)
                for key in with_mail & errands.keys():
                    errands[key].deliver_meanwhile()
            if with_chores:
                await health.review(app, poller.fetcher)
            await _all(each.finish(poller) for each in errands.values())
        finally:
            for each in errands.values():
                each.step.cancel()
            await asyncio.gather(*(each.step for each in errands.values()), return_exceptions=True)
            await _all(each.office.destination.log_out() for each in errands.values())
    deliveries = {each.office.app.account.name: each.delivery for each in errands.values()}
    if any(each.delivered for each in deliveries.values()):
        app.database.backend.release_space()
    return Pass(polling.result(), deliveries)


async def _all(work: Iterable[Awaitable[None]]) -> None:
    """One account's failure does not cut the others' work short."""
    for result in await asyncio.gather(*work, return_exceptions=True):
        if result is not None:
            raise result
