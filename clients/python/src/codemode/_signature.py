"""Turns a function's type hints into schemas, and into the check of a program's argument."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import sys
import types
import typing
import weakref
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ._docstring import parse_docstring
from ._errors import ToolError
from ._values import BINARY_TAG, encode

_MOST_PROBLEMS = 10


def _bytes_schema() -> dict[str, Any]:
    """The tagged form, which the model is shown as a Uint8Array."""
    properties = {BINARY_TAG: {"type": "string"}, "data": {"type": "string", "contentEncoding": "base64"}}
    return {"type": "object", "required": [BINARY_TAG, "data"], "properties": properties}


def with_bytes(schema: Any) -> Any:
    """Corrects a schema in which Pydantic's own generator has called bytes a string."""
    if isinstance(schema, list):
        return [with_bytes(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    if schema.get("type") == "string" and schema.get("format") == "binary":
        return _bytes_schema() | {key: schema[key] for key in ("description",) if key in schema}
    return {key: with_bytes(member) for key, member in schema.items()}


class _Schemas(GenerateJsonSchema):
    def bytes_schema(self, schema: core_schema.BytesSchema) -> JsonSchemaValue:
        return _bytes_schema()

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # it would only repeat the field's name


class Signature:
    """What a function takes and returns. It holds no reference to the function, so that it can be cached weakly."""

    def __init__(self, function: Callable[..., Any]) -> None:
        inner = function
        while isinstance(inner, functools.partial):
            inner = inner.func
        name = getattr(inner, "__name__", "")
        self.name = "" if name == "<lambda>" else name
        self.description, descriptions = parse_docstring(inspect.getdoc(inner) or "")
        self._is_async = is_async(inner)

        signature = inspect.signature(function)
        # What a partial binds is the caller's choice, which the program must not be able to replace.
        self._bound = set(function.keywords) if isinstance(function, functools.partial) else set()
        parameters = [parameter for parameter in signature.parameters.values() if parameter.name not in self._bound]
        self._parameters = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            raise TypeError(f"{function!r} takes *args, which an object cannot fill. Use Tool(name, function)")

        if parameters and parameters[0].name == "self":
            raise TypeError(f"{function!r} is a method with no instance. Use tool(instance.method)")

        hints = _hints_of(inner, [parameter.name for parameter in parameters])
        only = hints.get(parameters[0].name) if len(parameters) == len(self._parameters) == 1 else None
        self._takes_model = _is_model(only)
        try:
            if only is not None and self._takes_model:
                self._model: type[BaseModel] = only
            else:
                self._model = _model_of(self._parameters, hints, takes_others=len(parameters) > len(self._parameters))
            self.input_schema = self._model.model_json_schema(schema_generator=_Schemas)
        except PydanticUserError as error:
            raise TypeError(f"A parameter of {function!r} has a type that is not JSON: {error.message}") from error
        self.input_schema.pop("title", None)
        for key, schema in self.input_schema.get("properties", {}).items():
            if key in descriptions:
                schema.setdefault("description", descriptions[key])
        self.output_schema = output_schema_of(inner)

    def handler(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """Returns a function of the program's arguments that checks them and calls the tool."""

        def call(*args: Any) -> Any:
            positional, named = self._bind(name, args)
            return function(*positional, **named)

        async def call_async(*args: Any) -> Any:
            return await call(*args)

        return call_async if self._is_async else call

    def _bind(self, name: str, args: tuple[Any, ...]) -> tuple[list[Any], dict[str, Any]]:
        checked = self._check(name, only_object(name, args))
        values = [checked] if self._takes_model else [getattr(checked, f"p{i}") for i in range(len(self._parameters))]
        named = {} if self._takes_model else dict(checked.model_extra or {})
        for key in self._bound & named.keys():
            raise ToolError(f'Invalid argument for tool "{name}": {key} cannot be set')
        positional = []
        for parameter, value in zip(self._parameters, values, strict=True):
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[parameter.name] = value
        return positional, named

    def _check(self, name: str, argument: dict[str, Any]) -> BaseModel:
        try:
            return self._model.model_validate(argument)
        except ValidationError as error:
            # A strict model takes a date or an enum from JSON text, but not from what that was parsed to.
            with contextlib.suppress(ValidationError):
                return self._model.model_validate_json(encode(argument))
            raise invalid_argument(name, error) from error


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def only_object(name: str, args: tuple[Any, ...]) -> dict[str, Any]:
    """Returns the one object that a tool takes. The program may leave it out."""
    argument = args[0] if args and args[0] is not None else {}
    if not isinstance(argument, dict) or any(extra is not None for extra in args[1:]):
        raise ToolError(f'Tool "{name}" takes one object, with each argument under its name')
    return argument


def invalid_argument(name: str, error: ValidationError) -> ToolError:
    """Says in one line what Pydantic says in many."""
    problems = [
        f"{'.'.join(map(str, problem['loc'])) or 'the argument'}: {problem['msg']}"
        for problem in error.errors(include_url=False)[:_MOST_PROBLEMS]
    ]
    return ToolError(f'Invalid argument for tool "{name}": {"; ".join(problems)}')


def _is_model(hint: Any) -> bool:
    return typing.get_origin(hint) is None and isinstance(hint, type) and issubclass(hint, BaseModel)


def _hints_of(function: Callable[..., Any], names: list[str]) -> dict[str, Any]:
    """Resolves only those hints, since another may name a type that is imported for the type checker alone."""
    source = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    annotations = getattr(source, "__annotations__", {})

    def holder() -> None: ...

    holder.__annotations__ = {name: annotations[name] for name in names if name in annotations}
    try:
        hints = typing.get_type_hints(holder, getattr(source, "__globals__", {}), include_extras=True)
        return hints if sys.version_info >= (3, 12) else {name: _backport(hint, ()) for name, hint in hints.items()}
    except NameError as error:
        raise TypeError(f"A type hint of {function!r} is not defined at the top of its module: {error}") from error


def _backport(hint: Any, enclosing: tuple[Any, ...]) -> Any:
    """Before Python 3.12, Pydantic takes only the TypedDict of typing_extensions, so this replaces that of typing."""
    if typing.is_typeddict(hint) and type(hint).__module__ == "typing":
        if hint in enclosing:
            return dict[str, Any]
        fields = {}
        for key, member in typing_extensions.get_type_hints(hint, include_extras=True).items():
            is_marked = typing.get_origin(member) in (typing_extensions.Required, typing_extensions.NotRequired)
            is_optional = key in hint.__optional_keys__ and not is_marked
            ported = _backport(member, (*enclosing, hint))
            fields[key] = typing_extensions.NotRequired[ported] if is_optional else ported
        make: Any = typing_extensions.TypedDict
        return make(hint.__name__, fields)
    args = typing.get_args(hint)
    ported_args = tuple(_backport(arg, enclosing) for arg in args)
    if all(map(operator.is_, args, ported_args)):
        return hint
    origin: Any = typing.get_origin(hint)
    if origin is types.UnionType:
        origin = typing.Union
    return origin[ported_args if len(ported_args) > 1 else ported_args[0]]


def _model_of(parameters: list[inspect.Parameter], hints: dict[str, Any], *, takes_others: bool) -> type[BaseModel]:
    # Fields are numbered, since a parameter may have a name that a model's field cannot, such as `schema` or `_id`.
    fields: dict[str, Any] = {}
    for i, parameter in enumerate(parameters):
        hint = Annotated[hints.get(parameter.name, Any), Field(alias=parameter.name)]  # type: ignore[valid-type]
        fields[f"p{i}"] = (hint, ... if parameter.default is parameter.empty else parameter.default)
    return create_model("Arguments", __config__=ConfigDict(extra="allow" if takes_others else "forbid"), **fields)


def output_schema_of(function: Callable[..., Any]) -> dict[str, Any] | None:
    """The schema only describes the reply, so a type that has none is no error."""
    try:
        hint = _hints_of(function, ["return"]).get("return", Any)
        return TypeAdapter(hint).json_schema(mode="serialization", schema_generator=_Schemas) or None
    except (PydanticUserError, TypeError, NameError):
        return None


_functions: weakref.WeakKeyDictionary[Callable[..., Any], Signature] = weakref.WeakKeyDictionary()
_methods: weakref.WeakKeyDictionary[Callable[..., Any], Signature] = weakref.WeakKeyDictionary()


def signature_of(function: Callable[..., Any]) -> Signature:
    """Caches, since building a model takes longer than a run. A bound method is a new object each time."""
    cache, key = (_methods, function.__func__) if inspect.ismethod(function) else (_functions, function)
    try:
        signature = cache.get(key)
    except TypeError:  # it cannot be hashed, or referred to weakly
        return Signature(function)
    if signature is None:
        signature = Signature(function)
        cache[key] = signature
    return signature
