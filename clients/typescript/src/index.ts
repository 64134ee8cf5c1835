export { CodemodeExecutor } from "./executor.js";
export { Fault, NeedsApproval, ToolError } from "./fault.js";
export { currentCall } from "./run.js";
export type { ModelTool, Toolkit, ToolkitCallOptions, ToolkitOptions, ToolkitResumeOptions, ToolkitRunOptions, ToolOutput } from "./toolkit.js";
export type {
  CallRecord,
  Connector,
  CurrentCall,
  Decision,
  ExecuteOptions,
  ExecuteResult,
  ExecutorOptions,
  Handle,
  InvokeOptions,
  Limits,
  Log,
  Owner,
  PendingCall,
  GivenFiles,
  SavedFile,
  Plan,
  PlanDecision,
  Rule,
  Step,
  Provider,
  Providers,
  ResumeOptions,
  Tool,
  ToolFunction,
  TraceContext,
} from "./types.js";
export { Writes } from "./writes.js";
