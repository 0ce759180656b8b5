"""The hub's settings. config/hub.toml explains each one."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from wildsift.mqtt.settings import BrokerSettings, is_loopback
from wildsift.system.paths import default_state
from wildsift.system.settings import Section, SettingPath

Positive = Annotated[float, Field(gt=0)]


class AlertSettings(Section):
    silent_station_hours: Positive = 24
    silent_camera_hours: Positive = 72
    days_until_full: Positive = 14
    webhook: SecretStr | None = None  # Such addresses usually hold a token.

    @field_validator("webhook")
    @classmethod
    def _check_webhook(cls, webhook: SecretStr | None) -> SecretStr | None:
        if webhook:
            _check_address(webhook.get_secret_value())
        return webhook


class StorageSettings(Section):
    """Limits for each station."""

    media_megabytes: Positive = 1000
    record_megabytes: Positive = 2000


class HubSettings(Section):
    state: SettingPath = Field(default_factory=default_state, validate_default=True)
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8470
    url: str | None = None
    tls_certificate: SettingPath | None = None
    tls_key: SettingPath | None = None
    allow_plain: bool = False
    broker: BrokerSettings = BrokerSettings()
    alerts: AlertSettings = AlertSettings()
    storage: StorageSettings = StorageSettings()
    home_assistant: BrokerSettings | None = None  # Its broker.

    @property
    def has_broker(self) -> bool:
        """Whether a broker was named. If not, enrolment sets one up for the hub to run."""
        return "broker" in self.model_fields_set

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        _check_address(url)
        if urlsplit(url).path.strip("/"):
            raise ValueError("give the dashboard a host name of its own, without a path")
        return url.rstrip("/").lower()

    @model_validator(mode="after")
    def _refuse_plain(self) -> Self:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise ValueError("set tls_certificate and tls_key together")
        if not (is_loopback(self.host) or self.tls_certificate or self.allow_plain):
            raise ValueError(
                f"listening on {self.host} would send pictures and passwords unencrypted;"
                " set tls_certificate and tls_key, or allow_plain = true"
            )
        return self


def _check_address(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write it as https://HOST")
