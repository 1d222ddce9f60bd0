"""A station's MQTT topics and payloads, in the form that Home Assistant discovers.

See https://www.home-assistant.io/integrations/mqtt/#mqtt-discovery. Names are only ever values in
a payload: none is part of a topic or of a template.
"""

import json
import re
import zlib

from occcam import __version__
from occcam.control.protocol import Message
from occcam.core import names

BIRTH_TOPIC = "homeassistant/status"
UNKNOWN = "None"
"""The payload that makes a sensor's state unknown."""
LONGEST_STATE = 255

_ENTITIES = {
    "occupancy": ("binary_sensor", {"name": "Occupancy", "device_class": "occupancy"}),
    "present": ("sensor", {"name": "Present", "icon": "mdi:account"}),
    "covered": ("sensor", {"name": "Covered", "icon": "mdi:face-mask"}),
    "camera": ("sensor", {"name": "Camera", "icon": "mdi:webcam"}),
}


class Topics:
    """The topics of one station, all below `occcam/STATION`, and what is published on them."""

    def __init__(self, station: str) -> None:
        self._station = station
        self._id = re.sub(r"[^A-Za-z0-9_-]", "_", station)
        if self._id != station:  # or two names in another script would share their topics
            self._id += f"_{zlib.crc32(station.encode()):08x}"
        self._root = f"occcam/{self._id}"
        self.availability, self.event = f"{self._root}/availability", f"{self._root}/event"

    def discovery(self) -> dict[str, str]:
        """The payload for each topic that describes an entity."""
        device = f"occcam_{self._id}"
        common = {
            "availability_topic": self.availability,
            "device": {"identifiers": [device], "name": self._station, "model": "occcam"},
            "origin": {"name": "occcam", "sw_version": __version__},
        }
        return {
            f"homeassistant/{component}/{device}_{entity}/config": json.dumps(
                {"unique_id": f"{device}_{entity}", "state_topic": f"{self._root}/{entity}"}
                | ({"json_attributes_topic": f"{self._root}/people"} if entity == "present" else {})
                | config
                | common
            )
            for entity, (component, config) in _ENTITIES.items()
        }

    def state(self, status: Message) -> dict[str, str]:
        """The payload for each state topic, from the daemon's status. Not seeing is not absence."""
        people = {key: status.get(key) for key in ("present", "strangers", "covered")}
        values = dict.fromkeys(_ENTITIES, UNKNOWN) | {"camera": status["state"]}
        if people["present"] is not None:
            everyone = [*map(_as_state, status["present"]), *["a stranger"] * status["strangers"]]
            values["occupancy"] = "ON" if everyone else "OFF"
            values["present"] = (", ".join(everyone) or "nobody")[:LONGEST_STATE]
            values["covered"] = ", ".join(status["covered"]) or "nothing"
        values["people"] = json.dumps(people, ensure_ascii=False)
        return {f"{self._root}/{name}": value for name, value in values.items()}


def _as_state(name: str) -> str:
    """In quotes if Home Assistant would take the name for a state of its own."""
    return f'"{name}"' if name in (UNKNOWN, "unavailable") else names.shown(name)
