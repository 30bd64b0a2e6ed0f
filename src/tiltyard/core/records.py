"""Turns what users typed into typed records, with errors that name the key and the fix."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
from msgspec import inspect as types

from tiltyard.core.errors import InputError, KeywordError, show, unknown

T = TypeVar("T")
RecordT = TypeVar("RecordT", bound=msgspec.Struct)

_LOCATED = re.compile(r"(?P<cause>.*) - at `\$\.?(?P<path>.*)`", re.DOTALL)
_PATH_STEP = re.compile(r"\[(\d+)\]|(\w+)")


def convert(data: object, record: type[T]) -> T:
    """Validate plain data as a record. Keys and literal values are not case-sensitive.

    Raises:
        InputError: A key is unknown or missing, or its value is wrong.
    """
    shape: Any = record
    tidy = _tidy(data, _type_info(shape), "")
    try:
        return msgspec.convert(tidy, record, strict=False, dec_hook=_decode_array)
    except msgspec.ValidationError as error:
        raise InputError(_explain(str(error), tidy)) from None


def convert_keywords(keywords: Mapping[str, Any], record: type[RecordT]) -> RecordT:
    """Do as `convert` does for a function's keyword arguments."""
    for key in keywords:
        if fold_key(key) not in (known := record.__struct_fields__):
            advice = unknown("key", key, known)
            raise KeywordError(f"got an unexpected keyword argument {show(key)}: {advice}")
    return convert(keywords, record)


@cache
def _type_info(record: Any) -> types.Type:
    return types.type_info(record)


def _tidy(value: object, expected: types.Type, path: str) -> object:
    """Spell keys and literal values as the record does, and refuse those that it lacks."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(expected, types.UnionType) and value is not None:
        words = [each for each in expected.types if isinstance(each, types.LiteralType)]
        expected = (
            words[0] if words and len(expected.types) == 2 and expected.includes_none else expected
        )
    if isinstance(expected, types.LiteralType):
        word = value.strip().lower() if isinstance(value, str) else value
        if word not in expected.values:
            raise InputError(unknown(path, value, expected.values))
        return word
    if not isinstance(expected, types.StructType) or not isinstance(value, Mapping):
        return value
    fields = {field.encode_name: field.type for field in expected.fields}
    prefix = f"{path}." if path else ""
    tidy: dict[str, object] = {}
    for key, item in value.items():
        name = fold_key(key)
        if name in tidy:
            raise InputError(f"{prefix}{name} is given twice. Keep one")
        if name in fields:
            tidy[name] = _tidy(item, fields[name], prefix + name)
        elif expected.forbid_unknown_fields:
            raise InputError(unknown(f"{path} key".strip(), key, fields))
    return tidy


def pack(value: object) -> bytes:
    """Encode a record, which may hold NumPy arrays, as msgpack. Equal records give equal bytes."""
    return msgspec.msgpack.encode(value, enc_hook=_encode_array, order="deterministic")


def _encode_array(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        raise InputError(f"a task cannot hold {show(value)}. Define encode_task and decode_task")
    return {"dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}


def _decode_array(kind: Any, value: Any) -> Any:
    """Read an array as `pack` writes it, or as a user does: in lists."""
    if (get_origin(kind) or kind) is not np.ndarray:
        raise InputError(f"cannot read a {kind}. Use plain data, records and arrays")
    if isinstance(value, dict) and value.keys() == {"dtype", "shape", "data"}:
        value = np.frombuffer(value["data"], value["dtype"]).reshape(value["shape"])
    if (array := np.array(value)).dtype.kind not in "biuf":
        raise TypeError("Expected an array of numbers")
    return array


def unpack(data: bytes, shape: type[T], what: str) -> T:
    """Read untrusted msgpack as a type, or raise `InputError`, which says that it is not `what`."""
    try:
        return msgspec.msgpack.decode(data, type=shape, dec_hook=_decode_array)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"not {what}: {error}") from None


def require_json(value: object) -> None:
    """Raise `InputError` for what a log or a result could not hold as it is."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False, default=str).encode()
    except ValueError:
        raise InputError(
            f"{show(value)} holds inf, nan or an invalid Unicode character. Remove that"
        ) from None


def fold_key(key: object) -> str:
    """Return the usual spelling of a key: lower case, with underscores."""
    return str(key).strip().lower().replace("-", "_")


def _explain(message: str, data: Any) -> str:
    """Add the offending value to one of msgspec's messages."""
    message = message.replace("Object missing required field", "missing key")
    located = _LOCATED.fullmatch(message)
    if not located:
        return message
    try:
        for index, key in _PATH_STEP.findall(located["path"]):
            data = data[key or int(index)]
    except (LookupError, TypeError):
        return message
    cause = located["cause"]
    return f"{located['path']} = {show(data)}: {cause[0].lower()}{cause[1:]}"
