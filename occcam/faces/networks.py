"""MediaPipe's face detectors (BlazeFace) and face mesh."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from occcam.core.results import Array, Box, Pixels
from occcam.faces.graphs import MODELS, Graph, Network, mp
from occcam.faces.resampling import shrink
from occcam.faces.tflite import pruned

MESH_SIDE = 192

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
    score: float
    centre: Array
    side: float
    eyes: Array
    """Two points, the picture's left one first."""

    @property
    def box(self) -> Box:
        x, y = self.centre - self.side / 2
        return Box(int(x), int(y), int(self.side), int(self.side))


class Detector:
    """Finds faces in a picture that it shrinks to `side` pixels."""

    def __init__(self, *, near: bool) -> None:
        self.side = 128 if near else 192
        self._graph = Graph(_DETECTOR % ("Short" if near else "Full"), "detections")

    def __call__(self, pixels: Pixels) -> list[Detection]:
        size = np.array(pixels.shape[1::-1])
        outputs = self._graph(shrink(pixels, self.side / size.max()))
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
        points, presence = self._network(square)
        return points.reshape(-1, 3), presence.item()


def _detection(found: Any, size: Array) -> Detection:
    box = found.location_data.relative_bounding_box
    centre = np.array([box.xmin + box.width / 2, box.ymin + box.height / 2]) * size
    eyes = np.array([(eye.x, eye.y) for eye in found.location_data.relative_keypoints[:2]]) * size
    return Detection(found.score[0], centre, box.width * size[0], eyes)
