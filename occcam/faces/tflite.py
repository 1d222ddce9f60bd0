"""Writing TFLite models: a new one, operator by operator, or the needed part of another."""

from collections.abc import Sequence
from typing import Any

import flatbuffers  # type: ignore[import-untyped, unused-ignore]
import numpy as np

from occcam.core.results import Array
from occcam.faces.graphs import import_mediapipe

schema = import_mediapipe("tasks.metadata.schema_py_generated")

_OUTPUTS_SLOT, _OPERATORS_SLOT = 8, 10  # in a SubGraph's table


class Chain:
    """A model in which each operator takes the result of the one before."""

    def __init__(self, input_shape: Sequence[int]) -> None:
        self._graph = _table("SubGraph", tensors=[], operators=[])
        self._model = _table(
            "Model", version=3, subgraphs=[self._graph], operatorCodes=[], buffers=[]
        )
        self._model.buffers.append(_table("Buffer"))  # the empty one, of computed tensors
        self._graph.inputs = self._graph.outputs = [self._tensor(shape=input_shape)]

    def constant(self, values: Array, scales: Array | None = None) -> int:
        """The index of a new tensor. Rows of int8 stand for their multiples by `scales`."""
        self._model.buffers.append(_table("Buffer", data=values.ravel().view(np.uint8)))
        return self._tensor(
            shape=values.shape,
            type=getattr(schema.TensorType, values.dtype.name.upper()),
            buffer=len(self._model.buffers) - 1,
            quantization=None
            if scales is None
            else _table("QuantizationParameters", scale=scales, zeroPoint=0 * scales.astype(int)),
        )

    def add(
        self, operator: str, constants: Sequence[int], shape: Sequence[int], **options: Any
    ) -> None:
        """Append a built-in operator, such as "Conv2D", whose result has this shape."""
        codes = {name.replace("_", ""): code for name, code in vars(schema.BuiltinOperator).items()}
        code, result = codes[operator.upper()], self._tensor(shape=shape)
        self._model.operatorCodes.append(
            _table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)
        )
        step = _table(
            "Operator",
            opcodeIndex=len(self._graph.operators),
            inputs=[*self._graph.outputs, *constants],
            outputs=[result],
        )
        if options:
            step.builtinOptionsType = getattr(schema.BuiltinOptions, f"{operator}Options")
            step.builtinOptions = _table(f"{operator}Options", **options)
        self._graph.operators.append(step)
        self._graph.outputs = [result]

    def flatbuffer(self) -> bytes:
        weights = sum(buffer.data.size for buffer in self._model.buffers[1:])
        builder = flatbuffers.Builder(weights + 2**19)  # growing would double it
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(memoryview(builder.Bytes)[builder.Head() :])

    def _tensor(self, **fields: Any) -> int:
        self._graph.tensors.append(_table("Tensor", **fields))
        return len(self._graph.tensors) - 1


def pruned(model: bytes, outputs: Sequence[int]) -> bytes:
    """The model with only these of its outputs, and only the operators that they need.

    Its two lists are shortened in place, which is many times quicker than packing it anew.
    """
    edited = bytearray(model)
    graph = schema.Model.GetRootAs(edited).Subgraphs(0)

    def vector(slot: int) -> Array:
        """A writable view of a list in the flatbuffer: its length, and then its items."""
        field = graph._tab.Offset(slot)
        length, start = graph._tab.VectorLen(field), graph._tab.Vector(field)
        return np.frombuffer(edited, "<i4", 1 + length, start - 4)

    tensors = [graph.Outputs(index) for index in outputs]
    needed, kept = set(tensors), list[int]()
    for index in reversed(range(graph.OperatorsLength())):
        operator = graph.Operators(index)
        if needed.intersection(operator.OutputsAsNumpy()):
            needed.update(operator.InputsAsNumpy())
            kept.insert(0, index)
    # An operator is listed by its distance in bytes, which grows as its entry moves up.
    operators = vector(_OPERATORS_SLOT)
    distances = [operators[1 + old] + 4 * (old - new) for new, old in enumerate(kept)]
    operators[: 1 + len(kept)] = len(kept), *distances
    vector(_OUTPUTS_SLOT)[: 1 + len(tensors)] = len(tensors), *tensors
    return bytes(edited)


def _table(kind: str, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}T")()
    vars(table).update(fields)
    return table
