"""Reading the weights of an ONNX file, which is a protocol buffer, without copying them.

The field numbers are those of onnx.proto.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from occcam.core.results import Array

_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _FLOAT_DATA, _NAME, _RAW_DATA = 1, 2, 4, 8, 9
_DTYPES = {1: "<f4", 3: "i1", 7: "<i8"}


def read_weights(content: bytes) -> dict[str, Array]:
    """The constant tensors of a model, by name."""
    (graph,) = _fields(memoryview(content))[_GRAPH]
    weights = {}
    for tensor in map(_fields, _fields(graph)[_INITIALIZER]):
        (name,), (kind,) = tensor[_NAME], tensor[_DATA_TYPE]
        (data,) = tensor[_RAW_DATA] or tensor[_FLOAT_DATA]
        weights[str(name, "utf-8")] = np.frombuffer(data, _DTYPES[kind]).reshape(tensor[_DIMS])
    return weights


def _fields(message: memoryview) -> dict[int, list[Any]]:
    """The values under each field number, of a message that holds only integers and bytes."""
    fields: dict[int, list[Any]] = defaultdict(list)
    while message:
        key, message = _varint(message)
        number, message = _varint(message)
        if key & 7 == 2:  # the number is the length of the bytes that follow
            fields[key >> 3].append(message[:number])
            message = message[number:]
        else:
            fields[key >> 3].append(number)
    return fields


def _varint(data: memoryview) -> tuple[int, memoryview]:
    """The base-128 number at the start, and what follows it."""
    last = next(index for index, byte in enumerate(data) if byte < 128)
    return sum((data[index] & 127) << 7 * index for index in range(last + 1)), data[last + 1 :]
