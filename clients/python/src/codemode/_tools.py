"""Tools and providers, and how they are declared to the daemon."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypedDict, overload

from typing_extensions import Unpack

from ._errors import ToolError
from ._options import check_names

DEFAULT_PROVIDER = "tools"


@dataclass(frozen=True)
class Tool:
    """A function that a program can call. `tool` makes one of a typed function.

    Attributes:
        handler: Gets the program's positional arguments unchecked, unless `enforce_schema` is set. It may be async.
        input_schema: The JSON Schema of the first argument.
        read_only: The tool changes nothing, so a call of it may be sent again. Any other tool is taken to write.
        needs_approval: Each call pauses the run until it is approved.
        enforce_schema: The daemon refuses a call whose argument does not fit `input_schema`.
    """

    name: str
    handler: Callable[..., Any]
    description: str = ""
    input_schema: Mapping[str, Any] | None = None
    output_schema: Mapping[str, Any] | None = None
    read_only: bool = False
    needs_approval: bool = False
    enforce_schema: bool = False
    title: str = ""
    _function: Callable[..., Any] | None = field(default=None, repr=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Calls the function itself, so that decorating it takes nothing away."""
        return (self._function or self.handler)(*args, **kwargs)


@dataclass(frozen=True)
class Provider:
    """A name in the program's scope whose members are tools.

    Attributes:
        order_writes: Serves a run's calls of the tools that are not read-only one at a time, in the program's order.
        prelude: JavaScript that runs before the program, and may give the provider members of its own.
        rate_limit: Such as "5/s" or "100/m", over all runs.
    """

    name: str
    tools: Sequence[Tool | Callable[..., Any]]
    description: str = ""
    order_writes: bool = False
    prelude: str = ""
    rate_limit: str = ""


Tools: TypeAlias = Iterable[Provider | Tool | Callable[..., Any]] | Mapping[str, Sequence[Tool | Callable[..., Any]]]
"""Providers and loose tools, or the tools of each provider by its name. Loose tools are members of `tools`."""


class _ToolOptions(TypedDict, total=False):
    name: str
    title: str
    description: str
    read_only: bool
    needs_approval: bool


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[_ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[_ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[_ToolOptions]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Makes a tool of a function, sync or async. It is also a decorator. A plain function needs it only for options.

    The program passes one object, whose keys are the function's parameters, or the fields of its only parameter if
    that is a Pydantic model. Pydantic checks it. Schemas come from the type hints, and descriptions from the docstring.
    """
    check_names(options, _ToolOptions)
    if function is None:
        return lambda decorated: tool(decorated, **options)

    from ._signature import signature_of  # imported late, since Pydantic takes longer than starting the daemon

    signature = signature_of(function)
    name = options.get("name") or signature.name
    if not name:
        raise TypeError(f"{function!r} has no name. Use tool(function, name=...)")
    return Tool(
        name,
        signature.handler(name, function),
        options.get("description", signature.description),
        signature.input_schema,
        signature.output_schema,
        read_only=options.get("read_only", False),
        needs_approval=options.get("needs_approval", False),
        title=options.get("title", ""),
        _function=function,
    )


class Grant:
    """The tools of a run."""

    def __init__(self, tools: Tools) -> None:
        self._providers = [(provider, [_as_tool(item) for item in provider.tools]) for provider in _providers_of(tools)]
        self.check: Callable[..., Any] | None = None
        """Says whether a call would need approval, given the name of its tool and its arguments."""
        self._handlers: dict[tuple[str, str], Callable[..., Any]] = {}
        for provider, members in self._providers:
            for member in members:
                if (provider.name, member.name) in self._handlers:
                    raise ValueError(f'Provider "{provider.name}" has two tools named "{member.name}"')
                self._handlers[provider.name, member.name] = member.handler

    def handler(self, provider: str, name: str) -> Callable[..., Any]:
        found = self._handlers.get((provider, name))
        if found is None:
            raise ToolError(f'Tool "{name}" not found')
        return found

    def declare(self, *, described: bool) -> list[dict[str, Any]]:
        """Returns the protocol's `providers`. Only a toolkit needs them described."""
        return [
            _without_defaults(
                name=provider.name,
                description=described and provider.description,
                prelude=provider.prelude,
                rateLimit=provider.rate_limit,
                orderWrites=provider.order_writes,
                tools=[_declare(member, described) for member in members],
            )
            for provider, members in self._providers
        ]


def _declare(member: Tool, described: bool) -> dict[str, Any]:
    # That there is a schema at all has the daemon refuse what JSON would change, such as NaN.
    schema = member.input_schema and (member.input_schema if described or member.enforce_schema else True)
    return _without_defaults(
        name=member.name,
        title=described and member.title,
        description=described and member.description,
        inputSchema=schema,
        outputSchema=described and member.output_schema,
        readOnly=member.read_only,
        needsApproval=member.needs_approval,
        enforceSchema=member.enforce_schema,
    )


def _without_defaults(**members: object) -> dict[str, Any]:
    """Leaves out what the daemon assumes anyway, which keeps a large catalogue's request short."""
    return {name: value for name, value in members.items() if value}


def _providers_of(tools: Tools) -> list[Provider]:
    if isinstance(tools, Mapping):
        for name, members in tools.items():
            if isinstance(members, str | Mapping) or not isinstance(members, Iterable):
                raise TypeError(f'The tools of provider "{name}" must be a list')
        return [Provider(name, members) for name, members in tools.items()]
    if not isinstance(tools, Iterable):
        raise TypeError("The tools must be a list, or a dict of lists by the provider's name")
    items = list(tools)
    providers = [item for item in items if isinstance(item, Provider)]
    loose = [item for item in items if not isinstance(item, Provider)]
    if loose:
        providers.append(Provider(DEFAULT_PROVIDER, loose))
    return providers


def _as_tool(item: Tool | Callable[..., Any]) -> Tool:
    if isinstance(item, Tool):
        return item
    if not callable(item):
        raise TypeError(f"{item!r} is neither a function nor a Tool")
    return tool(item)
