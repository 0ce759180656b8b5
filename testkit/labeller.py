"""A stand-in for the hub that knows only docs/protocol.md and paho."""

import json
import queue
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

    def next(self, subject, wanted=lambda message: True):
        found = wait_for(lambda: [m for s, m in self.read() if s == subject and wanted(m)])
        return found[0]
