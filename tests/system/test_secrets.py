import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occcam.core.secrets import redacted, redacted_command


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/dev/v4l/by-path/pci-0000:00:14.0-usb-0:5:1.0", None),
        ("clips/my day.mp4", None),
        ("Someone is behind you: look", None),
        ("--unit=occcam-lock", None),
        ("http://cam.example:8080", None),
        ("rtsp://ada:secret@cam.example:554/", "rtsp://cam.example:554"),
        ("rtsp://ada:sec@ret@[::1]/live", "rtsp://[::1]/***"),
        ("rtsp://ada:sec/ret@cam.example/live", "rtsp://***"),
        ("rtsp://ada:secret/live", "rtsp://***"),
        ("http://cam.example/video?user=ada&pwd=secret", "http://cam.example/***"),
        ("http://cam.example?pwd=sec@ret", "http://***"),
        ("rtsp://cam.example/user=ada_password=secret.sdp", "rtsp://cam.example/***"),
        ("ada:secret@cam.example/live", "cam.example/***"),
        ("cam.example/secret", "cam.example/***"),
        ("rtsp:/ada:secret@cam.example", "rtsp:/cam.example"),
        ("host=db password=secret", "host=db ***"),
        ("curl -d x https://chat.example/secret", "curl -d x https://chat.example/***"),
    ],
)
def test_only_what_cannot_be_secret_is_shown(text, shown):
    assert redacted(text) == (shown or text)


STARTS = ["rtsp://", "rtsp:/", "rtsp//", "rtsp:", "rtsp:\\\\", "rtsp;//", "rtsp:///", "RTSP ://"]
SHAPES = [
    "admin:{}@{}/live",
    "admin:{}@{}",
    "admin:{}:{}/live",
    "{1}/video?user=admin&pwd={0}",
    "{1}?pwd={0}",
    "{1}/user=admin_password={0}.sdp",
]


@settings(max_examples=1000)
@given(
    start=st.sampled_from([*STARTS, "", " ", "//", "://", "<http://", "postgresql+psycopg://"]),
    shape=st.sampled_from(SHAPES),
    host=st.sampled_from(["cam", "cam.example", "10.0.0.7:554", "[::1]"]),
    marks=st.lists(st.text(":/@?#[]=&;.% \\1", max_size=2), min_size=3, max_size=3),
)
def test_no_part_of_a_password_is_shown_however_the_url_is_mistyped(start, shape, host, marks):
    password = "{}S3cr{}S3cr{}".format(*marks)
    assert "S3cr" not in redacted(start + shape.format(password, host))


def test_a_command_keeps_its_plain_words():
    command = ["mosquitto_pub", "-P", "secret", "--token=secret", "-t", "desk", "--user", "--now"]
    assert redacted_command(command) == [
        *("mosquitto_pub", "-P", "***", "***", "-t", "desk", "--user", "--now")
    ]
