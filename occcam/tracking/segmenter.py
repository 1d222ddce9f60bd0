"""MediaPipe's selfie segmentation, which tells people from the background."""

from occcam.core.results import Array, Pixels
from occcam.faces.graphs import Graph, mp

_NODES = """
node {
  calculator: "TensorConverterCalculator" input_stream: "IMAGE:image" output_stream: "TENSORS:input"
}
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops" }
node {
  calculator: "InferenceCalculator"
  input_stream: "TENSORS:input"
  input_side_packet: "OP_RESOLVER:ops"
  output_stream: "TENSORS:output"
  options { [mediapipe.InferenceCalculatorOptions.ext] {
    model_path: "mediapipe/modules/selfie_segmentation/selfie_segmentation_landscape.tflite"
    delegate { xnnpack { num_threads: 1 } }
  } }
}
node {
  calculator: "TensorsToSegmentationCalculator"
  input_stream: "TENSORS:output"
  output_stream: "MASK:mask"
}
node {
  calculator: "FromImageCalculator" input_stream: "IMAGE:mask" output_stream: "IMAGE_CPU:person"
}
"""


class Segmenter:
    """The landscape model, which is the cheaper of MediaPipe's two."""

    size_wh = 256, 144

    def __init__(self) -> None:
        self._graph = Graph(_NODES, "person")

    def __call__(self, pixels: Pixels) -> Array:
        """For each pixel of a picture of `size_wh`, the probability that it shows a person."""
        mask = mp.packet_getter.get_image_frame(self._graph(pixels)["person"])
        person: Array = mask.numpy_view().copy()
        return person
