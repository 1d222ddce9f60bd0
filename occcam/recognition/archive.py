"""Models as NumPy archives of plain arrays. Loading one never runs code."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import numpy as np

from occcam.core.results import Array

MAX_BYTES = 1 << 30
_LARGE = 20_000  # arrays of more numbers than this are stored at half precision


class OtherLayout(Exception):
    """The archive holds an object of the right kind, but with other attributes."""


def pack(model: Any) -> bytes:
    """An object's annotated attributes, and theirs. One model always gives the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in _arrays(type(model).__name__, model):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as file:
                np.save(file, array, allow_pickle=False)
    return content.getvalue()


def unpack(file: BinaryIO, *kinds: type) -> Any:
    """The object, of one of the kinds, that was packed. Other content raises an exception."""
    with np.load(file, allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ValueError("too large")
        name = archive.files[0].partition(".")[0]
        kind = {kind.__name__: kind for kind in kinds}[name]
        try:
            return _rebuild(kind, name, archive)
        except KeyError:
            raise OtherLayout from None


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if isinstance(value, list):
        yield name, np.array(len(value))
        for index, item in enumerate(value):
            yield from _arrays(f"{name}.{index}", item)
    elif attributes := get_type_hints(type(value)):
        for attribute in attributes:
            yield from _arrays(f"{name}.{attribute}", getattr(value, attribute))
    elif value is not None:
        array = np.asarray(value)
        halve = array.dtype == np.float32 and array.size > _LARGE
        yield name, array.astype(np.float16) if halve else array


def _rebuild(kind: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    if get_origin(kind) is UnionType:  # with None
        present = any(f"{key}.".startswith(f"{name}.") for key in arrays)
        return _rebuild(get_args(kind)[0], name, arrays) if present else None
    if get_origin(kind) is list:
        count = arrays[name]
        return [_rebuild(get_args(kind)[0], f"{name}.{index}", arrays) for index in range(count)]
    if kind in (int, float, str):
        return kind(arrays[name])
    if kind == Array or kind is np.ndarray:
        array = arrays[name]
        return array.astype(np.float32) if array.dtype == np.float16 else array
    made = object.__new__(kind)
    for attribute, hint in get_type_hints(kind).items():
        vars(made)[attribute] = _rebuild(hint, f"{name}.{attribute}", arrays)
    return made
