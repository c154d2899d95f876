"""The role `fetch`: polls the sources that are due, and tells their subscribers of lasting trouble."""

import logging

from gateway.commands import phrases
from gateway.common.errors import StorageError
from gateway.common.model import Outcome
from gateway.context.app import App
from gateway.maintenance import health
from gateway.refresh.poller import Poll, Poller
from gateway.service.jobs import BackgroundJob, log_failure

log = logging.getLogger(__name__)


class Fetching:
    def __init__(self, app: App, poller: Poller) -> None:
        self.polling = BackgroundJob(self._poll, rest=4)
        self.reviewing = BackgroundJob(self._review)
        self._app = app
        self._poller = poller
        self._to_review: set[int] | None = None
        """Sources, or None for all."""

    def review_all(self) -> None:
        self._to_review = None

    def note(self, outcomes: list[Outcome]) -> None:
        first = outcomes[0].subscription
        self._review_again({first.source.id})
        # One line for the feed, however many accounts follow it.
        if new := max(each.new for each in outcomes):
            log.info("%s: %s", first.title, phrases.count(new, "new item"), extra={"items": new})
        if twins := max(each.told_elsewhere for each in outcomes):
            log.info("%s: %s already there from another feed", first.title, phrases.count(twins, "item"))
        if outcomes[0].error and outcomes[0].error != first.source.error:
            log.warning("%s", phrases.failed(outcomes[0]))

    def _review_again(self, source_ids: set[int]) -> None:
        if self._to_review is not None:
            self._to_review |= source_ids

    async def _poll(self) -> None:
        for poll in await self._poller.start_due():
            poll.add_done_callback(_log_failure)

    async def _review(self) -> None:
        sources, self._to_review = self._to_review, set()
        try:
            if sources is None or sources:
                waiting = await health.review(self._app, self._poller.fetcher, sources)
                self._review_again(waiting)
        except StorageError:
            self.review_all()
            raise


def _log_failure(poll: Poll) -> None:
    if not poll.cancelled() and (error := poll.exception()):
        log_failure(error)
