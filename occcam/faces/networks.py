"""MediaPipe's face detectors and face mesh. No other module knows MediaPipe."""

import itertools
import sys
from dataclasses import dataclass
from importlib import import_module, util
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from occcam.core.quiet import native_log_hidden
from occcam.core.results import Array, Box, Pixels
from occcam.faces.resampling import shrink


def _import_framework() -> Any:
    """MediaPipe's graphs without its package's start-up, which loads Matplotlib and more."""
    if "mediapipe" not in sys.modules and (package := util.find_spec("mediapipe")):
        sys.modules["mediapipe"] = util.module_from_spec(package)
    import_module("mediapipe.framework.formats.detection_pb2")  # to decode detections
    framework = import_module("mediapipe.python")
    framework.resource_util.set_resource_dir(str(Path(framework.__path__[0]).parents[1]))
    return framework


mp = _import_framework()

MESH_SIDE = 192

# Every picture here is small, so OpenCV's pool of threads would cost more than it saves.
cv2.setNumThreads(1)

_DETECTOR = """
input_stream: "image"
node {
  calculator: "FaceDetection%sRangeCpu"
  input_stream: "IMAGE:image"
  output_stream: "DETECTIONS:detections"
  node_options { [type.googleapis.com/mediapipe.FaceDetectionOptions] { min_score_thresh: 0.3 } }
}
"""

# The bare network, so that the caller chooses the region and judges the presence score.
_MESH = """
input_stream: "image"
node {
  calculator: "ImageToTensorCalculator"
  input_stream: "IMAGE:image"
  output_stream: "TENSORS:input"
  options { [mediapipe.ImageToTensorCalculatorOptions.ext] {
    output_tensor_width: 192 output_tensor_height: 192 output_tensor_float_range { min: 0 max: 1 }
  } }
}
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops" }
node {
  calculator: "InferenceCalculator"
  input_stream: "TENSORS:input"
  output_stream: "TENSORS:outputs"
  input_side_packet: "OP_RESOLVER:ops"
  options { [mediapipe.InferenceCalculatorOptions.ext] {
    model_path: "mediapipe/modules/face_landmark/face_landmark_with_attention.tflite"
    delegate { xnnpack { num_threads: 1 } }
  } }
}
node {
  calculator: "SplitTensorVectorCalculator"
  input_stream: "outputs"
  output_stream: "mesh"
  output_stream: "flag"
  options { [mediapipe.SplitVectorCalculatorOptions.ext] {
    ranges { begin: 0 end: 1 } ranges { begin: 6 end: 7 }
  } }
}
node { calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:mesh"
       output_stream: "FLOATS:points" }
node { calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:flag"
       output_stream: "FLOAT:presence" }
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
        self._graph = _Graph(_DETECTOR % ("Short" if near else "Full"), "detections")

    def __call__(self, pixels: Pixels) -> list[Detection]:
        size = np.array(pixels.shape[1::-1])
        outputs = self._graph(shrink(pixels, self.side / size.max()))
        found = mp.packet_getter.get_proto_list(outputs["detections"]) if outputs else []
        return [_detection(each, size) for each in found]


class Mesh:
    """Places 468 points on the face that fills a square of `MESH_SIDE` pixels."""

    def __init__(self) -> None:
        self._graph = _Graph(_MESH, "points", "presence")

    def __call__(self, square: Pixels) -> tuple[Array, float]:
        """The points (x, y, depth), and the log odds that there is a face at all."""
        outputs = self._graph(square)
        points = np.array(mp.packet_getter.get_float_list(outputs["points"]), np.float32)
        return points.reshape(-1, 3), mp.packet_getter.get_float(outputs["presence"])


class _Graph:
    def __init__(self, config: str, *outputs: str) -> None:
        self._ticks = itertools.count()
        self._outputs: dict[str, Any] = {}
        with native_log_hidden():
            self._graph = mp.CalculatorGraph(graph_config="num_threads: 1" + config)
            for name in outputs:
                self._graph.observe_output_stream(name, self._outputs.__setitem__)
            self._graph.start_run()
            self._graph.wait_until_idle()

    def __call__(self, pixels: Pixels) -> dict[str, Any]:
        self._outputs.clear()
        image = mp.packet_creator.create_image_frame(
            cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), image_format=mp.ImageFormat.SRGB
        )
        self._graph.add_packet_to_input_stream("image", image.at(next(self._ticks)))
        self._graph.wait_until_idle()
        return self._outputs


def _detection(found: Any, size: Array) -> Detection:
    box = found.location_data.relative_bounding_box
    centre = np.array([box.xmin + box.width / 2, box.ymin + box.height / 2]) * size
    eyes = np.array([(eye.x, eye.y) for eye in found.location_data.relative_keypoints[:2]]) * size
    return Detection(found.score[0], centre, box.width * size[0], eyes)
