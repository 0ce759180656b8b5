"""How to reach the broker."""

import ipaddress
from typing import Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator, model_validator

from wildsift.core.errors import WildsiftError
from wildsift.system.settings import Section, SettingPath


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class BrokerSettings(Section):
    url: str = "mqtt://127.0.0.1:1883"
    username: str | None = None
    password: SecretStr | None = None
    password_file: SettingPath | None = None
    ca_file: SettingPath | None = None
    cert_file: SettingPath | None = None
    key_file: SettingPath | None = None
    allow_plain: bool = False

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url:
            raise ValueError("give credentials as broker.username and broker.password_file")
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.port == 0:
            raise ValueError("write it as mqtts://HOST:PORT or mqtt://HOST:PORT")
        parts.hostname.encode("idna")  # A name such as a..b would end paho's network thread.
        return url

    @model_validator(mode="after")
    def _refuse_plain(self) -> Self:
        if not (self.tls or self.loopback or self.allow_plain):
            raise ValueError(
                f"{self.url} would send pictures and passwords unencrypted;"
                " use mqtts:// or set broker.allow_plain = true"
            )
        return self

    @model_validator(mode="after")
    def _check_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("broker.key_file needs its certificate as broker.cert_file")
        if self.cert_file and not (
            self.tls or self.loopback
        ):  # A local trial may override the URL.
            raise ValueError("broker.cert_file needs a broker.url with mqtts://")
        return self

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or (8883 if self.tls else 1883)

    @property
    def loopback(self) -> bool:
        return is_loopback(self.host)

    def read_password(self) -> str | None:
        if not self.password_file:
            return self.password.get_secret_value() if self.password else None
        try:
            return self.password_file.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
            raise WildsiftError(
                f"Cannot read {self.password_file}: {cause}. Check broker.password_file."
            ) from None
