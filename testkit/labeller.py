"""A stand-in for the hub that knows only docs/protocol.md and paho."""

import json
import queue
import uuid
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from testkit.support import wait_for


class Labeller:
    def __init__(self, broker, station):
        self._prefix = f"wildsift/{station}"
        self._inbox = queue.Queue()
        self.largest = 0
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe(f"{self._prefix}/up/#", qos=1)
        client.on_message = lambda _client, _data, message: self._inbox.put(message)
        client.connect_async("127.0.0.1", broker.port)
        client.loop_start()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def send(self, subject, message):
        payload = message if isinstance(message, bytes) else json.dumps(message)
        self._client.publish(f"{self._prefix}/down/{subject}", payload, qos=1)

    def read(self, wait=0.1):
        """What has come, as (subject, JSON or bytes)."""
        messages = []
        with suppress(queue.Empty):
            while True:
                message = self._inbox.get(timeout=0 if messages else wait)
                self.largest = max(self.largest, len(message.topic) + len(message.payload))
                subject = message.topic.removeprefix(f"{self._prefix}/up/")
                payload = message.payload if "/" in subject else json.loads(message.payload)
                messages.append((subject, payload))
        return messages

    def catch_up(self):
        """All that the station has to send by now, and once it has acted on what it was sent.

        It acknowledges a message, does a step of work, and sends; so a second acknowledgement
        follows all that the first step sent.
        """
        messages = []
        for _ in range(2):
            ack = {"id": uuid.uuid4().hex}
            self.send("controls", ack)

            def acknowledged(ack=ack):
                messages.extend(self.read())
                return any(s == "ack" and ack["id"] in m["ids"] for s, m in messages)

            wait_for(acknowledged)
        return [message for message in messages if message[0] not in ("ack", "health")]

    def next(self, subject, wanted=lambda message: True):
        found = wait_for(lambda: [m for s, m in self.read() if s == subject and wanted(m)])
        return found[0]
