"""A running hub, and a station whose every message a test chooses."""

import hashlib
import io
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from PIL import Image

from testkit.dashboard import Dashboard
from testkit.support import free_port, listening, wait_for
from wildsift.core.records import Record
from wildsift.hub.access.accounts import set_user
from wildsift.hub.server import run_hub
from wildsift.hub.settings import HubSettings
from wildsift.mqtt.client import Link
from wildsift.mqtt.messages import Ack, Health, Media, Question, Records, new_id, parse_down
from wildsift.mqtt.settings import BrokerSettings
from wildsift.mqtt.topics import topic

PASSWORD = "correct horse battery"
START = datetime(2026, 5, 1, 6)
_versions = itertools.count(1)


def frame_id(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def jpeg(seed, size=(64, 48)):
    """Noise, so that any stretch of its bytes can be searched for on disk."""
    pixels = random.Random(seed).randbytes(3 * size[0] * size[1])
    out = io.BytesIO()
    Image.frombytes("RGB", size, pixels).save(out, "JPEG")
    return out.getvalue()


def _facts(number):
    return {
        "frame": frame_id(number),
        "camera": "ridge",
        "file": f"IMG_{number:04}.JPG",
        "light": "color",
        "burst": number,
        "taken": START + timedelta(seconds=number),
    }


def record(number, **changes):
    return Record(**_facts(number) | {"version": next(_versions)} | changes)


def records(*each):
    return Records(id=new_id(), records=each)


def question(number, **changes):
    return Question(**_facts(number) | {"id": new_id(), "parts": ["preview"]} | changes)


def preview(number, part="preview"):
    return Media(frame_id(number), part, jpeg(f"{number}{part}"))


def on_disk(state, payload):
    """Whether any file of the hub holds a piece of a picture, past its common header."""
    pieces = [payload[len(payload) * part // 8 :][:40] for part in (4, 5, 6, 7)]
    files = [path.read_bytes() for path in state.rglob("*") if path.is_file()]
    return any(piece in content for piece in pieces for content in files)


class RunningHub:
    def __init__(self, state, broker_url, **settings):
        self.state, self.port = state, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = HubSettings(
            state=state, port=self.port, broker={"url": broker_url}, **settings
        )
        set_user(state, "tester", PASSWORD)

    def start(self):
        self._stop = threading.Event()
        self._done = ThreadPoolExecutor(1).submit(run_hub, self.settings, self._stop)
        wait_for(lambda: listening(self.port) or (self._done.done() and self._done.result()))
        return self

    def stop(self):
        self._stop.set()
        self._done.result(30)

    def client(self, name="tester"):
        client = Dashboard(self.port)
        assert client.log_in(name, PASSWORD).status == 303
        return client

    def open(self, browser, path="/", **options):
        """A page that is logged in. Its `errors` are those of scripts and the security policy."""
        context = browser.new_context(base_url=self.url, **options)
        name, value = self.client().headers["Cookie"].split("=", 1)
        context.add_cookies([{"name": name, "value": value, "url": self.url}])
        page = context.new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda m: "Security Policy" in m.text and page.errors.append(m.text))
        page.goto(path)
        return page


class ScriptedStation:
    def __init__(self, broker, name="north", subscription=None):
        """`broker` is its URL or its settings."""
        self.name = name
        self._heard = []
        self.overheard = set()  # The stations on whose topics something came.
        broker = BrokerSettings(url=broker) if isinstance(broker, str) else broker
        subscription = subscription or topic(name, "down", "#")
        self.link = Link(broker, new_id(), subscription, threading.Event())
        self.link.start()
        wait_for(lambda: self.link.connected)

    def greet(self, **health):
        """Report health, and wait until the hub is listening."""
        before = len(self.heard("hello"))
        self.publish(Health(online=True, session=new_id(), **health), retain=True)
        wait_for(lambda: len(self.heard("hello")) > before)
        return self

    def publish(self, message, retain=False):
        self.link.publish(topic(self.name, "up", message.subject), message.payload, retain=retain)

    def send(self, *messages):
        """Publish, and wait for the hub's acknowledgements. Gives the refusals."""
        before = len(self.heard("ack"))
        for message in messages:
            self.publish(message)

        def acks():
            return self.heard("ack")[before:]

        ids = {message.id for message in messages}
        wait_for(lambda: ids <= {id_ for ack in acks() for id_ in [*ack.ids, *ack.refused]})
        return {id_: reason for ack in acks() for id_, reason in ack.refused.items()}

    def ask(self, number, **changes):
        self.send(question(number, **changes), preview(number))

    def heard(self, subject):
        for incoming in self.link.receive():
            self.overheard.add(incoming.station)
            self._heard.append(parse_down(incoming.subject, incoming.payload))
        return [message for message in self._heard if message.subject == subject]

    def acknowledge(self, message):
        self.publish(Ack(ids=[message.id]))
