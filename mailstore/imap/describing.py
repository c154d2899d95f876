"""ENVELOPE and BODYSTRUCTURE (RFC 3501, 7.4.2)."""

from mailstore.imap.spelling import listed, nstring
from mailstore.mime import addresses, headers
from mailstore.mime.headers import Parameters
from mailstore.mime.structure import Part

_ADDRESS_FIELDS = (b"from", b"sender", b"reply-to", b"to", b"cc", b"bcc")


def envelope(header: bytes) -> bytes:
    values: dict[bytes, bytes] = {}
    people: dict[bytes, list[addresses.Address]] = {name: [] for name in _ADDRESS_FIELDS}
    for name, value in headers.fields(header):
        if name in people:
            people[name] += addresses.parse(value)
        else:
            values[name] = value
    for name in (b"sender", b"reply-to"):
        people[name] = people[name] or people[b"from"]
    return listed(
        (
            nstring(values.get(b"date")),
            _for_people(values.get(b"subject")),
            *map(_addresses, people.values()),
            nstring(values.get(b"in-reply-to")),
            nstring(values.get(b"message-id")),
        )
    )


def _for_people(text: bytes | None) -> bytes:
    return nstring(text and b" ".join(text.split()))


def _addresses(people: list[addresses.Address]) -> bytes:
    spelled = (listed((_for_people(each.name), *map(nstring, each[1:]))) for each in people)
    return b"(%b)" % b"".join(spelled) if people else b"NIL"


def structure(part: Part, *, extended: bool) -> bytes:
    if part.children:
        values = [b"".join(structure(child, extended=extended) for child in part.children), nstring(part.subtype)]
        return listed([*values, _parameters(part.parameters), *_extensions(part)] if extended else values)
    is_text, parameters = part.kind.lower() == b"text", part.parameters
    if is_text and not any(name.lower() == b"charset" for name, _ in parameters):
        parameters = [*parameters, (b"charset", b"us-ascii")]
    values = [
        *(nstring(part.kind), nstring(part.subtype), _parameters(parameters)),
        *(nstring(part.fields.get(b"content-id")), nstring(part.fields.get(b"content-description"))),
        *(nstring(part.encoding or b"7bit"), b"%d" % (part.end - part.body_start)),
    ]
    if part.message:
        values += [envelope(part.message.header), structure(part.message, extended=extended)]
    if part.message or is_text:
        values.append(b"%d" % part.data.count(b"\n", part.body_start, part.end))
    return listed([*values, nstring(part.fields.get(b"content-md5")), *_extensions(part)] if extended else values)


def _parameters(parameters: Parameters) -> bytes:
    return listed(nstring(each) for pair in parameters for each in pair) if parameters else b"NIL"


def _extensions(part: Part) -> list[bytes]:
    disposition, parameters = headers.with_parameters(part.fields.get(b"content-disposition", b""))
    languages = headers.without_comments(part.fields.get(b"content-language", b"")).replace(b",", b" ").split()
    return [
        listed((nstring(disposition), _parameters(parameters))) if disposition else b"NIL",
        listed(map(nstring, languages)) if languages else b"NIL",
        nstring(part.fields.get(b"content-location")),
    ]
