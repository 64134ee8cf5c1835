export { CodemodeExecutor } from "./executor.js";
export { Fault } from "./fault.js";
export { currentCall } from "./run.js";
export type { Connector, ExecuteOptions, ExecuteResult, ExecutorOptions, Handle, InvokeOptions, Limits, Log, Provider, TraceContext } from "./types.js";
