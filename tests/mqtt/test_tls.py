import re
import ssl
import subprocess
import threading
from contextlib import contextmanager

import pytest

from testkit.support import ROOT, Mosquitto, program, wait_for
from wildsift.core.errors import WildsiftError
from wildsift.mqtt.client import Link
from wildsift.mqtt.settings import BrokerSettings

# As in Mosquitto's manual, without extensions.
PLAIN = """
openssl req -new -x509 -noenc -extensions v3_ca -subj /CN=authority -keyout ca.key -out ca.crt
openssl req -new -noenc -subj /CN=localhost -keyout server.key -out server.csr
openssl x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt
"""


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    """As from Python 3.13 on."""
    create = ssl.create_default_context

    def create_strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


@contextmanager
def broker(folder, commands, settings=""):
    program("openssl")
    subprocess.run(["sh", "-ec", commands], cwd=folder, check=True, capture_output=True)
    files = f"cafile {folder}/ca.crt\ncertfile {folder}/server.crt\nkeyfile {folder}/server.key"
    mosquitto = Mosquitto(folder, f"{files}\nallow_anonymous true\n{settings}").start()
    try:
        yield {"url": f"mqtts://localhost:{mosquitto.port}", "ca_file": folder / "ca.crt"}
    finally:
        mosquitto.stop()


def problem(**settings):
    link = Link(BrokerSettings(**settings), "test", "topic", threading.Event())
    link.start()
    try:
        wait_for(lambda: link.connected or link.problem)
        return link.problem
    finally:
        link.stop()


def test_certificates_without_extensions_are_not_blamed_on_the_clock(tmp_path):
    with broker(tmp_path, PLAIN) as settings:
        said = problem(**settings)
    assert "keyUsage" in said
    assert "clock" not in said


def test_the_documented_certificates_work_also_for_clients(tmp_path):
    commands = re.search(r"(?s)```sh\n(openssl .*?)```", (ROOT / "docs/hub.md").read_text())[1]
    commands = commands.replace("hub.example.org", "localhost")
    own = {"cert_file": tmp_path / "server.crt", "key_file": tmp_path / "server.key"}
    with broker(tmp_path, commands, "require_certificate true") as settings:
        assert "broker.cert_file" in problem(**settings)
        assert problem(**settings, **own) is None
        with pytest.raises(WildsiftError, match="its key"):
            problem(**settings, **own | {"key_file": tmp_path / "ca.key"})
