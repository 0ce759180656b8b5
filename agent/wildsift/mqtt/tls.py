"""TLS to the broker, and what to do when it fails."""

import ssl

from wildsift.core.errors import WildsiftError
from wildsift.mqtt.settings import BrokerSettings

# By OpenSSL's verification code.
_OUT_OF_DATE = {9, 10}
_OTHER_HOST = {62, 64}
_NOT_STRICT = range(78, 95)  # Checked only in strict mode, which Python has from 3.13 on.


def tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise WildsiftError(
            f"Cannot use {broker.ca_file}: {error}. Set broker.ca_file to a PEM certificate."
        ) from error
    if broker.cert_file:
        try:  # Without a password given, OpenSSL would wait for one on the terminal.
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
        except OSError as error:
            raise WildsiftError(
                f"Cannot use {broker.cert_file}: {error}. Set broker.cert_file and broker.key_file"
                " to a PEM certificate and its key, without a passphrase."
            ) from error
    return context


def cure_for(error: OSError) -> str:
    """For a failed handshake."""
    if not isinstance(error, ssl.SSLCertVerificationError):
        return "Check that this port has TLS, and broker.cert_file if the broker asks for one."
    if error.verify_code in _OUT_OF_DATE:
        return "Check this machine's clock, or renew the broker's certificate."
    if error.verify_code in _OTHER_HOST:
        return "Give broker.url a host that the broker's certificate names."
    if error.verify_code in _NOT_STRICT:
        return (
            "Since 3.13, Python refuses certificates that lack extensions, as those made by"
            " Mosquitto's manual do. Make them again: give the authority keyUsage=keyCertSign,"
            " and the broker subjectAltName and authorityKeyIdentifier."
        )
    return "Set broker.ca_file to the certificate of whoever signed the broker's."
