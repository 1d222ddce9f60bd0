"""Where occcam keeps its files, by the XDG conventions."""

from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return platformdirs.user_data_path("occcam")


def database() -> Path:
    return data_folder() / "occcam.db"


def config_file() -> Path:
    return platformdirs.user_config_path("occcam") / "config.toml"


def verifier_file() -> Path:
    return data_folder() / "face_recognition_sface_2021dec_int8bq.onnx"
