// What the server sends: see ../run.go, ../view.go and ../api.go.

interface Summary {
  runId: string;
  identity?: string;
  seq: number;
  outcome: "running" | "interrupted" | "paused" | "ok" | "failed";
  title: string;
  session?: string;
  retryOf?: string;
  mendedBy?: string;
  created: string;
  updated: string;
  durationMs: number;
  callCount: number;
  awaiting: number;
  errorKind?: string;
  errorMessage?: string;
}

interface ListView {
  store: string;
  inMemory: boolean;
  runs: Summary[];
  older?: number;
  morePaused?: boolean;
}

interface RunView extends Summary {
  version: string;
  engine?: string;
  code: string;
  attachments: { kind: "input" | "module"; name: string; text: string }[];
  calls: CallRow[];
  logs: { level: string; text: string; atMs: number }[];
  result: string;
  error?: { kind: string; name: string; message: string; line?: number; column?: number; stack?: string };
  approvals: Approval[];
  plan?: PlanView;
  replyBytes: number;
  outputBytes: number;
}

interface CallRow {
  index?: number;
  name: string;
  preview: string;
  line: number;
  startMs: number;
  durationMs: number;
  outcome: string;
  status?: number;
  writes?: boolean;
  decision?: Decision;
}

interface Decision {
  approve: boolean;
  reason?: string;
  by?: string;
  at: string;
}

interface Approval {
  index: number;
  name: string;
  args: string[];
  rule?: string;
  waitsFor?: number;
  decision?: Decision;
}

interface PlanView {
  id: string;
  /** Their steps are places in `steps`. */
  groups: { tool: string; steps: number[]; shared: string[]; differs: string[]; unusual: { step: number; why: string }[] }[];
  steps: { number: number; preview: string; args: string[] }[];
  notes: string[];
}

/** What is sent besides a verdict and its reason. */
type Subject = { indexes?: number[]; reasons?: Record<number, string>; plan?: string; except?: number[] };

interface CallView {
  name: string;
  status?: number;
  parts: { label: string; text: string; bytes: number; isCut?: boolean }[];
}

/** The parameters that name a run. Without an identity, the id must be that of only one. */
type RunKey = { run: string; identity?: string };
