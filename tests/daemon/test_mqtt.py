"""Against a real Mosquitto."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest
from daemon_process import configure, daemon, enroll, eventually
from desktops import running
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from support import occcam, scene

from occcam.control import client
from occcam.core.errors import OcccamError
from occcam.daemon import mqtt
from occcam.daemon.home_assistant import Topics

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
NAME = "Zoë/#+ {{ 7 * 7 }}"


class Broker:
    def __init__(self, folder, stack):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mqtt://ada:S3cr%40t@127.0.0.1:{self.port}"
        self._stack, self._file = stack, folder / "mosquitto.conf"
        login = [folder / "users", "ada", "S3cr@t"]
        subprocess.run(["mosquitto_passwd", "-c", "-b", *login], check=True)
        self._lines = f"user root\npassword_file {folder}/users\nlistener {self.port} 127.0.0.1\n"

    def start(self, more=""):
        self._file.write_text(self._lines + more)
        self.process = self._stack.enter_context(running(MOSQUITTO, "-c", self._file))
        eventually(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    @contextmanager
    def heard(self):
        """The newest payload of each topic, and every event."""
        newest, events = {}, []

        def note(_, __, message):
            newest[message.topic] = message.payload.decode()
            if message.topic.endswith("/event"):
                events.append(json.loads(message.payload))

        listener = Client(CallbackAPIVersion.VERSION2)
        listener.username_pw_set("ada", "S3cr@t")
        listener.on_message = note
        listener.connect("127.0.0.1", self.port)
        listener.subscribe("#")
        listener.loop_start()
        yield newest, events
        listener.disconnect()


@pytest.fixture
def broker(tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs mosquitto")
    with ExitStack() as stack:
        yield Broker(tmp_path, stack)


def entities(newest):
    """Each entity's state, found from the discovery messages as Home Assistant does."""
    found = {}
    for topic, payload in newest.copy().items():
        if re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/config", topic, re.ASCII):
            config = json.loads(payload)
            assert config["unique_id"] and config["device"]["identifiers"]
            online = newest.get(config["availability_topic"]) == "online"
            found[config["name"]] = newest.get(config["state_topic"]) if online else "unavailable"
    return found


def test_home_assistant_follows_a_station_until_it_dies(camera, broker):
    enroll(NAME)
    configure(f'mqtt = "{broker.url}"\nstation = "bench-1"\nleave_after = 2')
    seated = {"Occupancy": "ON", "Present": NAME, "Covered": "nothing", "Camera": "watching"}
    with daemon(camera.url) as run:
        assert run.next("arrived")["station"] == "bench-1"  # though there is no broker yet
        broker.start()
        with broker.heard() as (newest, events):
            run.until(lambda: entities(newest) == seated)
            assert json.loads(newest["occcam/bench-1/people"])["present"] == [NAME]
            client.ask("pause")
            unknown = dict.fromkeys(seated, "None") | {"Camera": "paused"}
            run.until(lambda: entities(newest) == unknown)
            camera.show(scene())
            client.ask("resume")
            run.until(
                lambda: entities(newest) == seated | {"Occupancy": "OFF", "Present": "nobody"}
            )
            run.until(lambda: run.events("left") and run.events("left")[0] in events)

            broker.process.send_signal(signal.SIGSTOP)
            assert client.ask("pause")["state"] == "paused"
            broker.process.send_signal(signal.SIGCONT)
            run.stop(signal.SIGKILL)
            eventually(lambda: set(entities(newest).values()) == {"unavailable"})
    assert "".join(run.complaints).count("does not answer") == 1
    assert "S3cr" not in "".join(run.complaints)


def test_a_restarted_broker_gets_everything_again_and_keeps_no_name_after_a_stop(broker):
    broker.start()
    with closing(mqtt.Publisher(broker.url, "desk")) as publisher:
        publisher.show(
            {"state": "watching", "present": ["Ada"], "strangers": 1, "covered": ["eyes"]}
        )
        for _ in range(2):
            broker.process.kill()
            broker.process.wait()
            broker.start()
            with broker.heard() as (newest, _):
                eventually(lambda: entities(newest).get("Present") == "Ada, a stranger")
                assert entities(newest)["Covered"] == "eyes"
    with broker.heard() as (newest, _):
        eventually(lambda: len(newest) == 10 and newest["occcam/desk/availability"] == "offline")
        eventually(lambda: "Ada" not in str(newest.copy()))


def test_the_check_names_the_cause(broker):
    with pytest.raises(OcccamError, match="does not answer"):
        mqtt.check(broker.url)
    broker.start()
    assert mqtt.check(broker.url) == f"mqtt://127.0.0.1:{broker.port}"
    with pytest.raises(OcccamError, match="refuses the login"):
        mqtt.check(broker.url.replace("%40", ""))


def test_tls_is_verified(broker, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    broker.start(f"certfile {certificate}\nkeyfile {key}\n")
    url = broker.url.replace("mqtt:", "mqtts:")
    with pytest.raises(OcccamError, match="certificate"):
        mqtt.check(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert mqtt.check(url)


@pytest.mark.parametrize(
    "url",
    [
        *("mqtt:/ada:S3cr@127.0.0.1", "ada:S3cr@127.0.0.1", "http://ada:S3cr@127.0.0.1"),
        *("mqtt://ada:12#S3cr@127.0.0.1", "mqtt://ada:[S3cr@127.0.0.1", "mqtt://ada:1/S3cr@[::1]"),
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(url):
    with pytest.raises(OcccamError, match="not a broker's URL") as refusal:
        mqtt.check(url)
    assert "S3cr" not in str(refusal.value)


def test_a_missing_extra_is_one_line(monkeypatch, tmp_path):
    (tmp_path / "paho.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    configure('mqtt = "mqtt://127.0.0.1:1"')
    (line,) = occcam("run", "--source", "/dev/video77", status=1).stderr.splitlines()
    assert "./install mqtt" in line


@given(st.text(min_size=1, max_size=64), st.lists(st.text(min_size=1, max_size=100), max_size=5))
def test_any_station_and_names_give_valid_topics_and_states(station, present):
    topics = Topics(station)
    state = topics.state({"state": "watching", "present": present, "strangers": 0, "covered": []})
    assert all(re.fullmatch(r"[A-Za-z0-9_/-]+", topic) for topic in [*state, *topics.discovery()])
    assert topics.availability != Topics(station + "é").availability
    assert all(len(value) <= 255 for topic, value in state.items() if not topic.endswith("people"))
