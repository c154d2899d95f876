"""The certificate that feedpost makes for a home network. It is signed by itself, and can sign nothing else."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from gateway.common.errors import UserError
from gateway.config.home import Home
from mailstore import durable

_LIFE = timedelta(days=820)  # Apple takes 825 at most
_RENEWED_WITHIN = timedelta(days=30)
_NAME = re.compile(r"(?!-)[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63})*")
_VIRTUAL = re.compile("docker|br-|veth|virbr|vmnet|cni|podman")


class Issued(NamedTuple):
    names: list[str]
    expires: datetime
    fingerprint: str
    der: bytes

    @property
    def is_near_expiry(self) -> bool:
        return self.expires - datetime.now(UTC) < _RENEWED_WITHIN


def of(home: Home) -> Issued | None:
    try:
        certificate = x509.load_pem_x509_certificate(home.certificate.read_bytes())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (FileNotFoundError, ValueError, x509.ExtensionNotFound):
        return None
    fingerprint, der = (
        certificate.fingerprint(hashes.SHA256()).hex(":").upper(),
        certificate.public_bytes(serialization.Encoding.DER),
    )
    return Issued([str(each.value) for each in names], certificate.not_valid_after_utc, fingerprint, der)


def machine_names() -> list[str]:
    """Returns this machine's addresses and names, the likeliest to be reached from a phone first."""
    adapters = (each for each in ifaddr.get_adapters() if not _VIRTUAL.match(each.nice_name))
    found = [ipaddress.IPv4Address(ip.ip) for each in adapters for ip in each.ips if ip.is_IPv4]
    usable = (each for each in found if not (each.is_loopback or each.is_link_local))
    addresses = sorted(
        usable, key=lambda each: (each.is_global, not str(each).startswith("192.168."), not each.is_private)
    )
    host = socket.gethostname().lower()
    names = [f"{host.partition('.')[0]}.local", host] if _NAME.fullmatch(host) else []
    return [*map(str, addresses), *names, "localhost", "127.0.0.1"]


def issue(home: Home, names: Sequence[str]) -> Issued:
    """Writes a certificate for these names. The key stays the same, so that one file alone is replaced."""
    alternatives = x509.SubjectAlternativeName(
        map(_general_name, dict.fromkeys(each.strip().lower() for each in names))
    )
    key, now = _key(home), datetime.now(UTC) - timedelta(days=1)  # a phone's clock may be behind
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"feedpost {now:%Y-%m-%d}")])
    unused = (
        "content_commitment",
        "key_encipherment",
        "data_encipherment",
        "key_agreement",
        "key_cert_sign",
        "crl_sign",
    )
    usage = x509.KeyUsage(
        digital_signature=True, encipher_only=False, decipher_only=False, **dict.fromkeys(unused, False)
    )
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now)
        .not_valid_after(now + _LIFE)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(alternatives, critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    durable.replace_file(home.certificate, certificate.public_bytes(serialization.Encoding.PEM))
    issued = of(home)
    assert issued is not None
    return issued


def _key(home: Home) -> ec.EllipticCurvePrivateKey:
    home.certificate_key.parent.mkdir(0o700, exist_ok=True)
    if home.certificate_key.exists():
        try:
            known = serialization.load_pem_private_key(home.certificate_key.read_bytes(), None)
        except (ValueError, TypeError):
            known = None
        if not isinstance(known, ec.EllipticCurvePrivateKey):
            raise UserError(f"{home.certificate_key} is not a key that feedpost has made. Move it away first.")
        return known
    key, form = ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.PKCS8
    durable.replace_file(
        home.certificate_key, key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    )
    return key


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        if not _NAME.fullmatch(name):
            raise UserError(f"'{name}' is neither a host name in ASCII nor an address.") from None
        return x509.DNSName(name)
