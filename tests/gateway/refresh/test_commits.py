"""Changes that are committed together fail alone."""

import asyncio

import pytest

from gateway.context.app import App
from gateway.refresh.commits import Commits
from gateway.refresh.threads import Threads
from gateway.state import choices


@pytest.mark.parametrize("threads", [0, 2])
def test_a_change_that_fails_is_taken_back_and_harms_no_other(tmp_path, threads):
    def change(scope):
        def make(db):
            choices.put(db, app.account.id, scope, {"private": True})
            if scope == "twice":
                db.exec_driver_sql("INSERT INTO choices SELECT * FROM choices")
            return 1 / len(scope)

        return make

    async def run():
        commits = Commits(app.database, Threads(threads))
        made = (commits.make(change(scope)) for scope in ("a", "", "twice", "bb"))
        return await asyncio.gather(*made, return_exceptions=True)

    with App.open(tmp_path) as app:
        first, fault, clash, last = asyncio.run(run())
        assert (first, type(fault), type(clash).__name__, last) == (1, ZeroDivisionError, "IntegrityError", 0.5)
        assert app.database.reading(lambda db: choices.of_account(db, app.account.id)).keys() == {"a", "bb"}
