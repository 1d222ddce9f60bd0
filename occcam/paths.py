"""Where occcam keeps its files, by the XDG conventions."""

from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return platformdirs.user_data_path("occcam")


def database() -> Path:
    return data_folder() / "occcam.db"


def config_file() -> Path:
    return platformdirs.user_config_path("occcam") / "config.toml"


def verifier_files() -> tuple[Path, Path]:
    """SFace and YuNet. The verifier is installed when both exist."""
    return (
        data_folder() / "face_recognition_sface_2021dec_int8bq.onnx",
        data_folder() / "face_detection_yunet_2023mar_int8bq.onnx",
    )
