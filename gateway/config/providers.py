"""The servers of well-known mail providers, and where each hands out a password for programs."""

from typing import NamedTuple


class Provider(NamedTuple):
    name: str
    domains: str
    imap: str
    """Empty if it takes no password for IMAP."""
    smtp: str
    advice: str
    exchanges: str = ""
    """How the MX names end of a domain of one's own that it hosts."""
    takes_plus: bool = True
    top: str = "Feeds"


def _at(domain: str, name: str, advice: str, domains: str = "", *, takes_plus: bool = False) -> Provider:
    return Provider(
        name, domains or domain, f"imaps://imap.{domain}", f"smtps://smtp.{domain}", advice, takes_plus=takes_plus
    )


_NETEASE = "Turn IMAP on in the web mail's settings, and use the authorisation code that it then shows."
_UNITED = "Allow POP3 and IMAP in the web mail's settings. With two-factor login, make a password for this program."
PROVIDERS = (
    _at(
        "gmail.com",
        "Gmail",
        "Make an app password at https://myaccount.google.com/apppasswords, which needs 2-step verification.",
        "gmail.com googlemail.com",
        takes_plus=True,
    )._replace(exchanges="google.com googlemail.com"),
    _at(
        "fastmail.com",
        "Fastmail",
        "Make an app password under Settings, Privacy & Security, with access to mail.",
        "fastmail.com fastmail.fm",
        takes_plus=True,
    )._replace(exchanges="messagingengine.com"),
    Provider(
        "iCloud",
        "icloud.com me.com mac.com",
        "imaps://imap.mail.me.com",
        "smtp://smtp.mail.me.com:587",
        "Make an app-specific password at https://account.apple.com, under Sign-In and Security.",
        "mail.icloud.com",
    ),
    _at(
        "mail.yahoo.com",
        "Yahoo",
        "Make an app password at https://login.yahoo.com/account/security.",
        "yahoo.com ymail.com rocketmail.com yahoo.co.uk yahoo.ca yahoo.de yahoo.fr yahoo.es yahoo.it",
    ),
    _at("aol.com", "AOL", "Make an app password at https://login.aol.com/account/security."),
    Provider(
        "Proton Mail",
        "proton.me protonmail.com protonmail.ch pm.me",
        "imap://127.0.0.1:1143",
        "smtp://127.0.0.1:1025",
        "Use the password that Proton Mail Bridge shows. Export its certificate, and name that in tls.authorities.",
        "protonmail.ch",
        top="Folders/Feeds",
    ),
    Provider(
        "GMX", "gmx.net gmx.de gmx.at gmx.ch", "imaps://imap.gmx.net", "smtps://mail.gmx.net", _UNITED, takes_plus=False
    ),
    Provider("WEB.DE", "web.de", "imaps://imap.web.de", "smtp://smtp.web.de:587", _UNITED, takes_plus=False),
    _at("mailbox.org", "mailbox.org", "With two-factor login, make an app password in the settings.", takes_plus=True),
    Provider("Posteo", "posteo.de posteo.net", "imaps://posteo.de", "smtps://posteo.de", "Use your usual password."),
    _at(
        "yandex.com",
        "Yandex",
        "Turn IMAP on, and make an app password at https://id.yandex.com.",
        "yandex.com yandex.ru ya.ru",
        takes_plus=True,
    ),
    *(_at(domain, "NetEase", _NETEASE) for domain in ("163.com", "126.com", "yeah.net")),
    _at("qq.com", "QQ Mail", _NETEASE, "qq.com foxmail.com"),
    Provider(
        "Outlook",
        "outlook.com hotmail.com live.com msn.com hotmail.co.uk hotmail.fr hotmail.de outlook.de",
        "",
        "",
        "It takes no passwords from programs, so have the items sent to it from another account, with --route send.",
        "mail.protection.outlook.com",
    ),
    Provider(
        "HEY",
        "hey.com",
        "",
        "",
        "It has no IMAP, so have the items sent to it from another account, with --route send.",
    ),
    Provider(
        "Tuta", "tuta.com tutanota.com tuta.io", "", "", "It has no IMAP, so use --route send, from another account."
    ),
)


def of(address: str) -> Provider | None:
    return next((each for each in PROVIDERS if address.rpartition("@")[2].lower() in each.domains.split()), None)


def behind(exchange: str) -> Provider | None:
    """Returns the provider that runs this mail exchange."""
    name = "." + exchange.lower().rstrip(".")
    return next((each for each in PROVIDERS if any(name.endswith(f".{end}") for end in each.exchanges.split())), None)
