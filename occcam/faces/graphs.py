"""Running MediaPipe's graphs and TFLite models on pictures. No other module imports MediaPipe."""

import itertools
import sys
import threading
from importlib import import_module, util
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from occcam.core.quiet import native_log_hidden
from occcam.core.results import Array, Pixels


def import_mediapipe(*modules: str) -> Any:
    """Import modules of MediaPipe without its start-up, which loads Matplotlib and more.

    Returns the first. They are imported under an empty stand-in for the package and then
    forgotten, so that the host program's own `import mediapipe` still runs in full. Only the
    native module stays in `sys.modules`, since it cannot be loaded twice.
    """
    before = set(sys.modules)
    if stand_in := "mediapipe" not in before and util.find_spec("mediapipe"):
        sys.modules["mediapipe"] = util.module_from_spec(stand_in)
    try:
        first, *_ = (import_module(f"mediapipe.{name}") for name in modules)
        return first
    finally:
        for name in set(sys.modules) - before if stand_in else ():
            if name.partition(".")[0] == "mediapipe" and "._framework_bindings" not in name:
                del sys.modules[name]


mp = import_mediapipe("python", "framework.formats.detection_pb2")
MODELS = Path(mp.__path__[0]).parent / "modules"
mp.resource_util.set_resource_dir(str(MODELS.parents[1]))

_CHATTER = rb"INFO: Created TensorFlow|WARNING: All log messages|[IW]\d{4} \d\d:"

# The graph runs in the caller's thread, which saves two thread switches a call.
_HEAD = 'input_stream: "image" executor { type: "ApplicationThreadExecutor" }'

_NETWORK = """
node {
  calculator: "TensorConverterCalculator"
  input_stream: "IMAGE:image"
  output_stream: "TENSORS:input"
  options { [mediapipe.TensorConverterCalculatorOptions.ext] {
    output_tensor_float_range { min: %r max: %r }
  } }
}
node {
  calculator: "TfLiteModelCalculator"
  input_side_packet: "MODEL_BLOB:flatbuffer"
  output_side_packet: "MODEL:model"
}
node {
  calculator: "InferenceCalculator"
  input_stream: "TENSORS:input"
  input_side_packet: "MODEL:model"
  output_stream: "TENSORS:outputs"
  options { [mediapipe.InferenceCalculatorOptions.ext] { delegate { xnnpack { num_threads: 1 } } } }
}
node {
  calculator: "SplitTensorVectorCalculator"
  input_stream: "outputs"
  output_stream: %s
  options { [mediapipe.SplitVectorCalculatorOptions.ext] { %s } }
}
"""

_FLOATS = """
node {
  calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:%s" output_stream: "FLOATS:%s"
}
"""


class Graph:
    """MediaPipe nodes, in its text format, that read the stream "image".

    Any thread may call it, and others run meanwhile, as it lets go of the GIL.
    """

    def __init__(self, nodes: str, *outputs: str, **side_packets: Any) -> None:
        self._ticks = itertools.count()
        self._busy = threading.Lock()
        self._packets: dict[str, Any] = {}
        with native_log_hidden(_CHATTER):
            self._graph = mp.CalculatorGraph(graph_config=_HEAD + nodes)
            for name in outputs:
                self._graph.observe_output_stream(name, self._packets.__setitem__)
            self._graph.start_run(side_packets)
            self._graph.wait_until_idle()

    def __call__(self, pixels: Pixels) -> dict[str, Any]:
        """The packet of each output that has one for this picture, for `mp.packet_getter`."""
        image = mp.packet_creator.create_image_frame(
            cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), image_format=mp.ImageFormat.SRGB
        )
        with self._busy:
            self._packets.clear()
            self._graph.add_packet_to_input_stream("image", image.at(next(self._ticks)))
            self._graph.wait_until_idle()
            return dict(self._packets)


class Network:
    """A TFLite model whose input is an RGB picture, scaled from 0..255 to `levels`."""

    def __init__(self, model: bytes, levels: tuple[float, float], outputs: int = 1) -> None:
        tensors = [f"tensor_{index}" for index in range(outputs)]
        ranges = (f"ranges {{ begin: {index} end: {index + 1} }}" for index in range(outputs))
        self._names = [f"floats_{index}" for index in range(outputs)]
        nodes = _NETWORK % (*levels, tensors, " ".join(ranges))
        nodes += "".join(_FLOATS % pair for pair in zip(tensors, self._names, strict=True))
        self._graph = Graph(nodes, *self._names, flatbuffer=mp.packet_creator.create_string(model))

    def __call__(self, pixels: Pixels) -> list[Array]:
        """The model's outputs, flattened, for a BGR picture of the model's own size."""
        packets = self._graph(pixels)
        floats = (mp.packet_getter.get_float_list(packets[name]) for name in self._names)
        return [np.fromiter(each, np.float32, len(each)) for each in floats]
