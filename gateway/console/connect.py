"""The page Connect: the settings for a client, and whether delivery works."""

from starlette.responses import Response

from gateway.commands import connecting, phrases, viewing
from gateway.compose.notices import Section
from gateway.console.context import Context


async def show(context: Context) -> Response:
    status = await context.run(viewing.status, context.app)
    return await context.page(
        "connect",
        delivery=status,
        outbox=phrases.outbox(status),
        place=context.session.destination,
        fields=connecting.client_settings(context.app, "the account's own. 'feedpost account' shows a generated one"),
        control_address=context.app.settings.control.address,
    )


async def test(context: Context) -> Response:
    steps: list[str] = []
    await context.session.destination.test(steps.append)
    return context.done("/connect", Section("The account works.", steps))
