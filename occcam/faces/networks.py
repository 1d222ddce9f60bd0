"""MediaPipe's face detectors (BlazeFace) and face mesh."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from occcam.core.results import Array, Box, Pixels
from occcam.faces.graphs import MODELS, Graph, Network, mp
from occcam.faces.resampling import shrink
from occcam.faces.tflite import pruned

MESH_SIDE = 192

_DIM_LEVEL, _MOST_GAIN = 128, 8
_MESH_FILE = MODELS / "face_landmark" / "face_landmark_with_attention.tflite"
_MESH_OUTPUTS = (0, 6)  # the points and the presence; the others refine lips, eyes and irises

_DETECTOR = """
node {
  calculator: "FaceDetection%sRangeCpu"
  input_stream: "IMAGE:image"
  output_stream: "DETECTIONS:detections"
  node_options { [type.googleapis.com/mediapipe.FaceDetectionOptions] { min_score_thresh: 0.3 } }
}
"""


@dataclass(frozen=True)
class Detection:
    """Where a detector suspects a face, in the picture's pixels."""

    score: float
    centre: Array
    side: float
    keypoints: Array
    """4 x 2: the eyes, the picture's left one first, the tip of the nose and the mouth."""

    def shifted(self, offset_xy: tuple[int, int]) -> "Detection":
        return replace(self, centre=self.centre + offset_xy, keypoints=self.keypoints + offset_xy)

    @property
    def box(self) -> Box:
        x, y = self.centre - self.side / 2
        return Box(int(x), int(y), int(self.side), int(self.side))


class Detector:
    """Finds faces in a picture that it shrinks to `side` pixels.

    The `near` one sees faces down to about a seventh of the picture's longer side, and the other,
    at twice the cost, to about a twentieth.
    """

    def __init__(self, *, near: bool) -> None:
        self.side = 128 if near else 192
        self._graph = Graph(_DETECTOR % ("Short" if near else "Full"), "detections")

    def __call__(self, pixels: Pixels) -> list[Detection]:
        size = np.array(pixels.shape[1::-1])
        outputs = self._graph(_brightened(shrink(pixels, self.side / size.max())))
        found = mp.packet_getter.get_proto_list(outputs["detections"]) if outputs else []
        return [_detection(each, size) for each in found]


class Mesh:
    """Places 468 points on the face that fills a square of `MESH_SIDE` pixels.

    It is the bare network, so that the caller chooses the region and judges the presence.
    """

    def __init__(self) -> None:
        model = pruned(_MESH_FILE.read_bytes(), _MESH_OUTPUTS)
        self._network = Network(model, (0, 1), len(_MESH_OUTPUTS))

    def __call__(self, square: Pixels) -> tuple[Array, float]:
        """The points (468 x 3: x, y, depth), and the log odds that there is a face at all."""
        points, presence = self._network(_brightened(square))
        return points.reshape(-1, 3), presence.item()


def _brightened(pixels: Pixels) -> Pixels:
    """The networks miss faces in the dark, so a dim picture is raised to half of white."""
    gain = _DIM_LEVEL / max(int(pixels[::8, ::8].max()), _DIM_LEVEL / _MOST_GAIN)
    return cv2.convertScaleAbs(pixels, alpha=gain) if gain > 1 else pixels


def _detection(found: Any, size: Array) -> Detection:
    box = found.location_data.relative_bounding_box
    centre = np.array([box.xmin + box.width / 2, box.ymin + box.height / 2]) * size
    keypoints = [(point.x, point.y) for point in found.location_data.relative_keypoints[:4]]
    return Detection(found.score[0], centre, box.width * size[0], size * keypoints)
