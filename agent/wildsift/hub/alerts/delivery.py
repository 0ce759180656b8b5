"""Sends a notice: through Apprise, or as plain JSON to the webhook."""

import base64
import http.client
import json
import logging
import re
import urllib.request
from typing import TYPE_CHECKING
from urllib.parse import unquote

from wildsift.core.errors import WildsiftError
from wildsift.hub.alerts.notices import Notice

if TYPE_CHECKING:
    from apprise import Apprise

TIMEOUT_S = 20


class DeliveryError(WildsiftError):
    """Its text never holds the address, which is a secret."""


def check_address(url: str) -> None:
    # Some services' options name files, which a dashboard's user must not be able to send away.
    if re.search(r"[?&;]\s*\w*(template|pgp|file|cert|key_?path)\w*\s*=", unquote(url), re.I):
        raise DeliveryError("An address may not name a file on the hub. Leave that option out.")
    _service(url)


def describe(url: str) -> str:
    """The service's name and host, without any token."""
    service = next(iter(_service(url)))
    return f"{service.service_name} {service.host if '.' in (service.host or '') else ''}".strip()


def notify(url: str, notice: Notice, picture: bytes | None) -> None:
    from apprise import NotifyFormat
    from apprise.attachment.memory import AttachMemory

    attach = picture and AttachMemory(picture, "visit.jpg", "image/jpeg")
    result = _service(url).notify(
        _inert(notice.text),
        _inert(notice.title),
        body_format=NotifyFormat.TEXT,  # Apprise then escapes it for each service's own markup.
        attach=attach or None,
        timeout=TIMEOUT_S,
        log_level=logging.WARNING,
    )
    if not result:
        causes = [entry.message for entry in result.logs()]
        raise DeliveryError(causes[0][:200] if causes else "The service did not take it.")


def post(url: str, notice: Notice, picture: bytes | None) -> None:
    extra = {"picture": base64.b64encode(picture).decode()} if picture else {}
    body = {
        # Chat services show this field, and would read <...> in it as a link or a mention.
        "text": notice.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "alerts": [item | extra for item in notice.items],
    }
    headers = {"Content-Type": "application/json", "User-Agent": "wildsift"}
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        urllib.request.urlopen(request, timeout=TIMEOUT_S).close()
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", None) or type(error).__name__
        raise DeliveryError(f"The webhook failed: {cause}. Check alerts.webhook.") from None


def _service(url: str) -> "Apprise":
    from apprise import Apprise, AppriseAsset  # It takes memory, which a hub without alerts saves.

    asset = AppriseAsset(
        app_id="wildsift", app_desc="wildsift", interpret_emojis=False, image_url_mask=""
    )
    services = Apprise(asset=asset)
    if not services.add(url) or len(services) != 1:
        raise DeliveryError(
            "That is not one address that Apprise knows. Write it as ntfys://HOST/TOPIC,"
            " mailtos://USER:PASSWORD@HOST or tgram://TOKEN/CHAT, or paste a webhook's address"
            " from Slack, Discord or Teams."
        )
    return services


def _inert(text: str) -> str:
    """Apprise leaves mentions and Markdown's links alive in titles, and in all text for Discord."""
    return re.sub(r"@|\](?=\()", "\\g<0>\N{ZERO WIDTH SPACE}", text)
