"""Values to and from JSON: see "Values" in docs/protocol.md. What comes from a program is untrusted."""

from __future__ import annotations

import base64
import dataclasses
import json
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from ._types import Handle

BINARY_TAG = "__codemode_binary_v1__"
_HANDLE_TAG = "__codemode_handle_v1__"

# Reading an integer takes more than linear time, during which no other thread runs.
_MOST_DIGITS = 100_000


def decode(message: bytes) -> Any:
    """Parses a message. Tagged bytes become bytes."""
    hook = _untag if b"__codemode_" in message else None
    try:
        return json.loads(message, object_hook=hook)
    except json.JSONDecodeError:
        raise
    except ValueError:
        # Python refuses to read an int of more than 4,300 digits.
        return json.loads(message, object_hook=hook, parse_int=_long_integer)


def _long_integer(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise ValueError(f"an integer may not have more than {_MOST_DIGITS} digits")
    return int(Decimal(digits))


def _untag(members: dict[str, Any]) -> Any:
    if BINARY_TAG not in members or not isinstance(members.get("data"), str):
        return members
    try:
        return base64.b64decode(members["data"], validate=True)
    except ValueError:
        return members


def with_handles(value: Any, make: Callable[[int], Handle]) -> Any:
    """Returns the value of a retained execution, with a Handle for each function."""
    if isinstance(value, list):
        return [with_handles(item, make) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and isinstance(value.get(_HANDLE_TAG), int):
        return make(value[_HANDLE_TAG])
    return {key: with_handles(item, make) for key, item in value.items()}


def encode(value: Any) -> bytes:
    """Returns a value's JSON on one line. Raises TypeError or ValueError if it has none."""
    try:
        text = _ENCODER.encode(value)
    except (TypeError, ValueError):
        text = _write(value, set())
    # For half a surrogate pair, Python's escape is also JSON's.
    return text.encode("utf-8", "backslashreplace")


def _simplify(value: object) -> Any:
    """Takes a value that JSON lacks one step towards JSON."""
    if isinstance(value, bytes | bytearray | memoryview):
        return {BINARY_TAG: "Uint8Array", "data": base64.b64encode(bytes(value)).decode()}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        described = getattr(value, "__pydantic_fields__", {})
        names = [field.name for field in dataclasses.fields(value)]
        return {name: getattr(value, name) for name in names if not getattr(described.get(name), "exclude", False)}
    if type(value).__module__.partition(".")[0] in ("numpy", "pandas", "mpmath"):
        simpler = _simplify_scientific(value)
        if type(simpler) is not type(value):
            return simpler

    from pydantic import BaseModel  # imported late, since that takes longer than starting the daemon
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    if isinstance(value, BaseModel):
        return dump_model(value)
    # An iterator would be empty if `encode` had to begin again.
    if not isinstance(value, Iterable) or iter(value) is not value:
        try:
            return to_jsonable_python(value)
        except PydanticSerializationError:
            pass
    raise TypeError(f"A value of type {type(value).__name__} is not JSON")


def _simplify_scientific(value: Any) -> Any:
    """Goes by names and methods, so that none of those packages is imported."""
    kind = type(value).__name__
    if kind in ("NaTType", "NAType"):
        return None
    if kind == "DataFrame":
        return (value.reset_index() if any(value.index.names) else value).to_dict("records")
    if kind == "Series" and type(value.index).__name__ != "RangeIndex":
        return value.to_dict()
    if kind in ("ndarray", "datetime64", "timedelta64") and value.dtype.kind in "Mm":
        # At a resolution of nanoseconds, `tolist` gives plain integers.
        return value.astype(f"{value.dtype.kind}8[us]").tolist()
    if kind in ("float16", "float32"):
        return float(str(value))  # 0.1, and not 0.10000000149
    if hasattr(value, "tolist"):
        return value.tolist()
    return float(value) if isinstance(value, numbers.Real) else value


def dump_model(model: Any) -> Any:
    """Returns a Pydantic model as its JSON serializers have it, but with its bytes as bytes."""
    python = model.model_dump(by_alias=True)
    if _has_bytes(python):
        return python
    return model.model_dump(by_alias=True, mode="json")


def _has_bytes(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_bytes, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_has_bytes, value))
    return isinstance(value, bytes | bytearray)


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_simplify)


def _write(value: Any, ancestors: set[int]) -> str:
    """The slow encoder, for what the quick one refuses: very long integers, NaN, and keys such as dates."""
    if isinstance(value, int) and not isinstance(value, bool):
        return str(Decimal(value))
    if isinstance(value, float) and not math.isfinite(value):
        return "null"  # as in JSON.stringify
    if value is None or isinstance(value, str | bool | float):
        return _ENCODER.encode(value)
    if id(value) in ancestors:
        raise ValueError("A value that contains itself is not JSON")
    ancestors.add(id(value))
    if isinstance(value, dict):
        members = (f"{_write_key(key)}:{_write(item, ancestors)}" for key, item in value.items())
        text = "{" + ",".join(members) + "}"
    elif isinstance(value, list | tuple):
        text = "[" + ",".join(_write(item, ancestors) for item in value) + "]"
    else:
        text = _write(_simplify(value), ancestors)
    ancestors.remove(id(value))
    return text


def _write_key(key: object) -> str:
    text = _write(key, set())
    if text.startswith(("{", "[")):
        raise TypeError(f"A key of type {type(key).__name__} is not JSON")
    return text if text.startswith('"') else f'"{text}"'
