"""What the adapters for agent frameworks share."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from typing_extensions import NotRequired

from ._answers import read_model_tools
from ._client import Catalog
from ._errors import Fault
from ._executor import AsyncExecutor, Executor
from ._options import (
    Cancellation,
    GivenFiles,
    SharedToolkitOptions,
    ToolkitCallOptions,
    ToolkitOptions,
    ToolkitResumeOptions,
    check_names,
    strings_of,
)
from ._request import Operation
from ._signature import with_bytes
from ._tools import DEFAULT_PROVIDER, Provider, Tool
from ._types import Decision, File, Image, Log, ModelTool, PlanDecision, ToolOutput
from ._values import encode
from ._writes import note_writes

EXECUTE = "execute"

# The answers to the daemon's question whether a call would need approval.
WILL_ASK, ASKS_ITSELF, WILL_NOT_ASK = "yes", "inside", ""


class AdapterOptions(SharedToolkitOptions, total=False):
    executor: Executor | AsyncExecutor
    """The default is one with no options. To resume in another process, give one that has a `store`."""
    provider: str
    """The name under which the program finds the tools. The default is `tools`."""
    session: Callable[[Any], str]
    """Returns the name of a conversation's session, given the framework's context. Without it there are none."""
    identity: Callable[[Any], str]
    """Returns the person or tenant for whom the model acts, given that context. Nothing crosses identities."""
    conversation: Callable[[Any], str]
    """Returns the conversation's id, given that context. The default is `session`, or else the framework's own."""
    read_only: Sequence[str]
    """The names of tools that change nothing, besides those that the framework marks so."""
    inputs: Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]
    """Variables of each program, or a function that takes them from the context."""
    files: GivenFiles | Callable[[Any], GivenFiles]
    """What programs can load, or a function that takes that from the context."""
    on_file: Callable[[File, Any], object]
    """Gets each file that a run has saved, with the context, once that run has ended."""
    on_log: Callable[[Log], object]
    """Gets each log as it is written."""


@dataclass(frozen=True)
class Origin:
    """Where the framework says that a call of the model comes from."""

    user: str | None = None
    conversation: str | None = None
    turn: str | None = None
    """The same for the calls of one message of the model's."""


@dataclass
class Invocation:
    """One invocation of a code tool by the framework."""

    context: Any
    origin: Origin
    cancellation: Cancellation = field(default_factory=Cancellation)
    asking_tools: set[str] = field(default_factory=set)
    """Those that have asked for approval while they ran."""
    fatal: BaseException | None = None

    def stop(self, tool: str, error: BaseException) -> Exception:
        """Ends the program with what would have ended the agent's run, and returns what the journal may know of it."""
        self.fatal = self.fatal or error
        self.cancellation.cancel()
        return RuntimeError(f'Tool "{tool}" raised {type(error).__name__}')


class Asked(TypedDict):
    """A call that is put to a person."""

    index: NotRequired[int]
    """Only if the program has made the call already."""
    step: NotRequired[int]
    tool: str
    args: dict[str, Any]


class Pause(TypedDict):
    """All that is asked at one pause. It is plain JSON, so that a framework can store it."""

    run_id: str
    pending: list[Asked]
    plan: NotRequired[str]
    """The id of the plan whose steps those are."""


@dataclass(frozen=True)
class Answer:
    """What a person made of one Asked."""

    approve: bool
    reason: str | None = None
    args: Mapping[str, Any] | None = None


class Adapter:
    """An adapter's options, and its way to the daemon's toolkit."""

    def __init__(self, options: AdapterOptions) -> None:
        check_names(options, AdapterOptions)
        self._options = options
        self._client = (options.get("executor") or Executor())._client
        self._read_only = strings_of(options, "read_only")
        self.provider = options.get("provider", DEFAULT_PROVIDER)

    def catalog(self, tools: Sequence[Tool], check: Callable[..., Any], absent: Collection[str] = ()) -> Catalog:
        """`check` says whether a call would need approval. `absent` names the tools that are there at other times."""
        for name in set(self._read_only) - {tool.name for tool in tools} - set(absent):
            raise ValueError(f'read_only names "{name}", which is not one of the tools')
        shared: Any = {
            key: value for key, value in self._options.items() if key in SharedToolkitOptions.__annotations__
        }
        options: ToolkitOptions = {"resume_tool": False, "sessions": "session" in self._options}
        catalog = Catalog([Provider(self.provider, [self._complete(tool) for tool in tools])], options | shared)
        catalog.grant.check = check
        catalog.params |= {"checks": True, "allTools": sorted(absent)}
        return catalog

    def describe(self, catalog: Catalog) -> Operation[list[ModelTool]]:
        return read_model_tools((yield from self._client.prepare(catalog)))

    def call(
        self,
        catalog: Catalog,
        name: str,
        arguments: Mapping[str, Any],
        invocation: Invocation,
        run_id: str | None = None,
    ) -> Operation[ToolOutput]:
        inputs = self._options.get("inputs")
        options: ToolkitCallOptions = {
            **self._options_for(invocation),
            "inputs": inputs(invocation.context) if callable(inputs) else inputs,
            "turn": invocation.origin.turn,
            "run_id": run_id,
        }
        operation = self._client.call_toolkit(catalog, name, arguments, options)
        return self._perform(operation, invocation, options.get("identity"), is_new=True)

    def resume(
        self, catalog: Catalog, pause: Pause, answers: Sequence[Answer], invocation: Invocation
    ) -> Operation[ToolOutput]:
        options = self._options_for(invocation)
        answered = list(zip(pause["pending"], answers, strict=True))
        decisions: list[Decision | PlanDecision] = [
            Decision(asked["index"], answer.approve, answer.reason, args=None if answer.args is None else [answer.args])
            for asked, answer in answered
            if "index" in asked
        ]
        if isinstance(first := next(iter(decisions), None), Decision):
            note_writes(self._client, options.get("identity"), pause["run_id"], first.index)
        # After an edit the rest of the plan may be wrong, so its steps are asked about again.
        if "plan" in pause and all(answer.args is None for answer in answers):
            denied = [asked["step"] for asked, answer in answered if not answer.approve]
            reason = next((answer.reason for answer in answers if answer.reason), None)
            decisions = [PlanDecision(pause["plan"], True, denied, reason)]
        operation = self._client.resume_toolkit(catalog, pause["run_id"], decisions, options)
        return self._perform(operation, invocation, options.get("identity"), is_new=False)

    def pause_of(self, output: ToolOutput, *, with_plan: bool = True) -> Pause:
        if with_plan and output.plan and len(output.plan.steps) > len(output.pending):
            steps = [
                Asked(step=step.step, tool=self._name_of(step.provider, step.tool), args=_arguments_of(step.shown))
                for step in output.plan.steps
            ]
            for asked, call in zip(steps, output.pending, strict=False):
                asked["index"] = call.index
            return Pause(run_id=output.run_id or "", pending=steps, plan=output.plan.id)
        pending = [
            Asked(index=call.index, tool=self._name_of(call.provider, call.tool), args=_arguments_of(call.args))
            for call in output.pending
        ]
        return Pause(run_id=output.run_id or "", pending=pending)

    def _complete(self, tool: Tool) -> Tool:
        return replace(
            tool,
            input_schema=with_bytes(tool.input_schema),
            output_schema=with_bytes(tool.output_schema),
            read_only=tool.read_only or tool.name in self._read_only,
        )

    def _perform(
        self, operation: Operation[ToolOutput], invocation: Invocation, identity: str | None, *, is_new: bool
    ) -> Operation[ToolOutput]:
        try:
            output = yield from operation
        except Fault as fault:
            if is_new:
                note_writes(self._client, identity, fault.run_id, None)
            if invocation.fatal is None:
                raise
        else:
            if is_new:
                note_writes(self._client, identity, output.run_id, None)
        if invocation.fatal:
            raise invocation.fatal
        on_file = self._options.get("on_file")
        if on_file and not output.pending:
            for file in output.files:
                on_file(file, invocation.context)
        return output

    def _options_for(self, invocation: Invocation) -> ToolkitResumeOptions:
        session = self._name(self._options.get("session"), "session", invocation)
        identity = self._name(self._options.get("identity"), "identity", invocation)
        conversation = self._name(self._options.get("conversation"), "conversation", invocation)
        files = self._options.get("files")
        return ToolkitResumeOptions(
            files=files(invocation.context) if callable(files) else files,
            session=session,
            # Sessions that are stored without an identity must still be found.
            identity=identity or (None if session else invocation.origin.user),
            conversation=conversation or session or invocation.origin.conversation,
            cancellation=invocation.cancellation,
            on_log=self._options.get("on_log"),
        )

    @staticmethod
    def _name(function: Callable[[Any], str] | None, option: str, invocation: Invocation) -> str | None:
        name = function(invocation.context) if function else None
        if function and not name:
            # It would be shared with everybody else for whom that happens.
            raise ValueError(f"The function for {option} returned {name!r}, and not a name")
        return name and str(name)

    def _name_of(self, provider: str, tool: str) -> str:
        """Returns the framework's own name for a tool. One that the daemon serves has its provider's too."""
        return tool if provider == self.provider else f"{provider}.{tool}"


def _arguments_of(args: list[Any]) -> dict[str, Any]:
    """Returns all that a call would pass, as the one object that frameworks show."""
    if len(args) == 1 and isinstance(args[0], dict):
        return args[0]
    return {"args": args} if args else {}


def base64_of(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:32]
