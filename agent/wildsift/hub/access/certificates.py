"""A private certificate authority for the broker, so that stations trust it and nobody else."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A station without a clock starts in 1970, and nobody visits it to renew a certificate.
_FROM = datetime(1970, 1, 1, tzinfo=UTC)
_LIFE = timedelta(days=20 * 365)
_AUTHORITY = "wildsift broker authority"


def new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )


def authority_certificate(key: bytes) -> bytes:
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    limits = x509.BasicConstraints(ca=True, path_length=0)
    return _certificate(_AUTHORITY, key, key, [limits, signs_certificates])


def server_certificate(key: bytes, authority_key: bytes, hosts: Iterable[str]) -> bytes:
    names = x509.SubjectAlternativeName([_general_name(host) for host in dict.fromkeys(hosts)])
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return _certificate("wildsift broker", key, authority_key, [names, usage])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _load(pem: bytes) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(pem, None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _certificate(
    name: str, key: bytes, authority_key: bytes, extensions: list[x509.ExtensionType]
) -> bytes:
    public, signer = _load(key).public_key(), _load(authority_key)
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, _AUTHORITY)]),
        subject_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]),
        public_key=public,
        serial_number=x509.random_serial_number(),
        not_valid_before=_FROM,
        not_valid_after=datetime.now(UTC) + _LIFE,
    )
    for extension in [
        *extensions,
        x509.SubjectKeyIdentifier.from_public_key(public),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]:
        critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
        builder = builder.add_extension(extension, critical)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
