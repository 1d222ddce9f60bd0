"""PODs, the records in which PipeWire's streams agree on a format.

A POD is its body's size and its type, as two 32-bit numbers, and then the body, padded to 8
bytes. The numbers are those of spa/utils/type.h and spa/param/.
"""

import struct
from fractions import Fraction

from occcam.capture.camera import Mode

RAW_FORMATS = {
    "YUYV": ("YUY2", 4),
    "UYVY": ("UYVY", 5),
    "NV12": ("NV12", 23),
    "NV21": ("NV21", 24),
    "YU12": ("I420", 2),
    "YV12": ("YV12", 3),
    "RGB3": ("RGB", 15),
    "BGR3": ("BGR", 16),
    "XB24": ("RGBx", 7),
    "AB24": ("RGBA", 11),
    "XR24": ("BGRx", 8),
    "AR24": ("BGRA", 12),
    "GREY": ("GRAY8", 25),
    "Y16 ": ("GRAY16_LE", 27),
}
"""PipeWire's name and number for each of V4L2's codes."""
FORMAT = 4
"""The parameter that tells a stream what has been agreed."""

_ID, _INT, _RECTANGLE, _FRACTION, _OBJECT, _CHOICE = 3, 4, 10, 11, 15, 19
_MEDIA_TYPE, _SUBTYPE, _PIXELS, _SIZE, _RATE = 1, 2, 0x20001, 0x20003, 0x20004
_VIDEO, _RAW, _MJPG = 2, 1, 0x20002
_ENUM_FORMAT, _META = (0x40003, 3), (0x40005, 6)  # an object's type, and its parameter's id
_HEADER, _TRANSFORM = (1, 32), (8, 4)  # a kind of metadata, and its size


def offers(wanted: Mode) -> list[bytes]:
    """Exactly this mode, and else any that can be read, so as to join a reader who came first.

    A range with a preferred value would not do, as PipeWire ignores the preference.
    """
    exact = _format(wanted.format) | {_SIZE: _pod(_RECTANGLE, wanted.width, wanted.height)}
    if wanted.rate:
        rate = Fraction(wanted.rate).limit_denominator(1001)
        exact[_RATE] = _pod(_FRACTION, rate.numerator, rate.denominator)
    others = [_format(code) for code in (*RAW_FORMATS, "MJPG")]
    return [_object(_ENUM_FORMAT, properties) for properties in (exact, *others)]


def metadata() -> list[bytes]:
    """What browsers expect beside each frame. Later readers share the first one's buffers."""
    return [
        _object(_META, {1: _pod(_ID, kind), 2: _pod(_INT, size)})
        for kind, size in (_HEADER, _TRANSFORM)
    ]


def agreed_mode(body: bytes) -> Mode:
    """From the body of a FORMAT parameter."""
    values, at = {_RATE: (0, 1)}, 8
    while at < len(body):
        key, _, size, kind = struct.unpack_from("4I", body, at)
        first = at + 16 + (16 if kind == _CHOICE else 0)  # a choice begins with the chosen value
        values[key] = struct.unpack("2I", body[first : first + 8].ljust(8, b"\0"))
        at += 16 + size + -size % 8
    codes = {number: code for code, (_, number) in RAW_FORMATS.items()}
    code = "MJPG" if values[_SUBTYPE][0] == _MJPG else codes[values[_PIXELS][0]]
    return Mode(code, *values[_SIZE], values[_RATE][0] / max(values[_RATE][1], 1))


def _format(code: str) -> dict[int, bytes]:
    ids = {_SUBTYPE: _MJPG} if code == "MJPG" else {_SUBTYPE: _RAW, _PIXELS: RAW_FORMATS[code][1]}
    return {key: _pod(_ID, value) for key, value in ({_MEDIA_TYPE: _VIDEO} | ids).items()}


def _pod(kind: int, *numbers: int) -> bytes:
    return struct.pack("4I", 4 * len(numbers), kind, *(*numbers, 0)[:2])


def _object(header: tuple[int, int], properties: dict[int, bytes]) -> bytes:
    body = b"".join(struct.pack("2I", key, 0) + pod for key, pod in properties.items())
    return struct.pack("4I", 8 + len(body), _OBJECT, *header) + body
