"""Models as NumPy archives of plain arrays. Loading one never runs code."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import numpy as np

from occcam.core.results import Array

MAX_BYTES = 1 << 30
_LARGE = 20_000  # arrays of more numbers than this are stored at half precision


def pack(model: Any) -> bytes:
    """The same model always gives the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in _arrays(type(model).__name__, model):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as file:
                np.save(file, array, allow_pickle=False)
    return content.getvalue()


def unpack(file: BinaryIO, *kinds: type) -> Any:
    """The dataclass, of one of the kinds, that was packed. Other content raises an exception."""
    with np.load(file, allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ValueError("too large")
        name = archive.files[0].partition(".")[0]
        return _rebuild({kind.__name__: kind for kind in kinds}[name], name, archive)


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if is_dataclass(value):
        for field in fields(value):
            yield from _arrays(f"{name}.{field.name}", getattr(value, field.name))
    elif isinstance(value, list):
        yield name, np.array(len(value))
        for index, item in enumerate(value):
            yield from _arrays(f"{name}.{index}", item)
    else:
        array = np.asarray(value)
        halve = array.dtype == np.float32 and array.size > _LARGE
        yield name, array.astype(np.float16) if halve else array


def _rebuild(kind: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(
            *(_rebuild(hints[each.name], f"{name}.{each.name}", arrays) for each in fields(kind))
        )
    array = arrays[name]
    if get_origin(kind) is list:
        return [_rebuild(get_args(kind)[0], f"{name}.{index}", arrays) for index in range(array)]
    if kind in (int, float, str):
        return kind(array)
    return array.astype(np.float32) if array.dtype == np.float16 else array
