"""The page Connect: the settings for a client, and whether delivery works."""

from starlette.responses import Response

from gateway.commands import connecting, phrases, viewing
from gateway.compose.notices import Section
from gateway.console.context import Context, download


async def show(context: Context) -> Response:
    status = await context.run(viewing.status, context.app)
    return await context.page(
        "connect",
        delivery=status,
        outbox=phrases.outbox(status),
        route=await context.run(connecting.route, context.app),
        phone=await context.run(connecting.phone, context.app),
        takes_replies=bool(context.session.destination.reply_address),
        place=context.session.destination,
        fields=connecting.client_settings(context.app, "the account's own. 'feedpost account' shows a generated one"),
        control_address=context.app.settings.control.address,
    )


async def test(context: Context) -> Response:
    steps: list[str] = []
    await context.session.destination.test(steps.append)
    return context.done("/connect", Section("The account works.", steps))


async def apple_profile(context: Context) -> Response:
    return download(
        "feedpost.mobileconfig",
        await context.run(connecting.apple_profile, context.app),
        "application/x-apple-aspen-config",
    )


async def android_code(context: Context) -> Response:
    return Response(await context.run(connecting.android_picture, context.app), media_type="image/png")
