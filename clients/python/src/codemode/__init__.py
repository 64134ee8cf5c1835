"""Runs JavaScript that a language model wrote in a sandbox, with Python functions as its tools."""

from ._calls import Call, current_call
from ._errors import Fault, NeedsApproval, ProgramError, ToolError
from ._executor import AsyncExecutor, AsyncToolkit, Executor, Toolkit
from ._options import Cancellation, Limits, Policy, ToolkitOptions, TraceContext
from ._tools import Provider, Tool, Tools, tool
from ._types import (
    CallRecord,
    Decision,
    Failure,
    FetchRequest,
    FetchResponse,
    File,
    Handle,
    Image,
    Log,
    ModelTool,
    PendingCall,
    Plan,
    PlanDecision,
    Result,
    Stats,
    Step,
    ToolOutput,
)
from ._writes import Writes

__all__ = [
    "AsyncExecutor",
    "AsyncToolkit",
    "Call",
    "CallRecord",
    "Cancellation",
    "Decision",
    "Executor",
    "Failure",
    "Fault",
    "FetchRequest",
    "FetchResponse",
    "File",
    "Handle",
    "Image",
    "Limits",
    "Log",
    "ModelTool",
    "NeedsApproval",
    "PendingCall",
    "Plan",
    "PlanDecision",
    "Policy",
    "ProgramError",
    "Provider",
    "Result",
    "Stats",
    "Step",
    "Tool",
    "ToolError",
    "ToolOutput",
    "Toolkit",
    "ToolkitOptions",
    "Tools",
    "TraceContext",
    "Writes",
    "current_call",
    "tool",
]
