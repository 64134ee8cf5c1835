"""A tool's value, for the frameworks that show a model its `str`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from ._values import dump_model, encode


def shown(value: Any) -> Any:
    """Returns the value as data, without what its text would leave out."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [shown(item) for item in value]
    if isinstance(value, BaseModel):
        return str(value) if _words_itself(value) else _shown_model(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return str(value) if _words_itself(value) else _shown_dataclass(value)
    try:
        encode(value)
    except (TypeError, ValueError):
        return str(value)
    return value


def _words_itself(value: object) -> bool:
    """Whether its class has written its own text, which may well be there to hide something."""
    for name in ("__str__", "__repr__", "__repr_args__"):
        method = getattr(type(value), name, None)
        is_generated = method is getattr(object, name, None) or method is getattr(BaseModel, name)
        if not is_generated and not hasattr(method, "__wrapped__"):  # that of a dataclass is wrapped
            return True
    return False


def _shown_model(model: BaseModel) -> Any:
    members = dump_model(model)
    if not isinstance(members, dict) or type(model).__pydantic_root_model__:
        return shown(getattr(model, "root", members))
    for name, about in type(model).model_fields.items():
        key = about.serialization_alias or name
        if not about.repr:
            members.pop(key, None)
        elif isinstance(members.get(key), dict | list):
            members[key] = shown(getattr(model, name))
    for name, computed in type(model).model_computed_fields.items():
        if not computed.repr:
            members.pop(computed.alias or name, None)
    return members


def _shown_dataclass(value: Any) -> dict[str, Any]:
    described = getattr(value, "__pydantic_fields__", {})
    return {
        field.name: shown(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if field.repr and getattr(described.get(field.name), "repr", True)
    }
