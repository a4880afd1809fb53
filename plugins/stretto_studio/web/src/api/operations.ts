/** The engine's operations as `name: [arguments, result]`. A feature adds its own with `declare module`. */
export interface Operations {
  project_status: [{ project_name?: string; context?: string; at?: number }, Status];
  project_init: [
    { project_name: string; project_dir: string; workflow?: string },
    { project: string; created: boolean },
  ];
  iteration_start: [InProject & { request: string; workflow?: string; force?: boolean }, Started];
  patch_start: [InProject & { description?: string; issue_id?: string; workflow?: string }, Started];
  run_graph: [InRun & { at?: number }, { context: string; seq: number; nodes: GraphNode[] }];
  node_read: [InRun & { node_id: string }, NodeDetail];
  run_decide: [InRun & { choice: "retry" | "skip" | "abort"; node_id?: string; comment?: string }, Moved];
  run_rewind: [InRun & { node_id: string; comment?: string; reload_pack?: boolean }, Moved & { warnings?: string[] }];
  run_pause: [InRun, Moved];
  run_resume: [InRun, Moved];
  run_abort: [InRun, Moved];
  artifact_read: [
    InRun & { artifact_id: string; revision?: number },
    { content: string; revision?: number; format?: string },
  ];
  pack_list: [Nothing, { packs: PackEntry[] }];
  plugin_list: [Nothing, { plugins: { name: string; status: string; hooks: Record<string, string[]> }[] }];
}

export type Nothing = Record<string, never>;
export type InProject = { project_name: string };
export type InRun = InProject & { context?: string };
export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };
export type NodeStatus = "pending" | "active" | "completed" | "failed" | "cancelled" | "skipped";
/** What a finished node rests on. */
export type Basis = "verified" | "approved" | "relayed" | "reported" | "imported" | "waived";

export interface Moved {
  context: string;
  nextAction: NextAction;
}

export interface Started extends Moved {
  workflow: string;
  warnings?: string[];
}

export interface NextAction {
  type: "completed" | "failed" | "dispatch" | "review" | "decide" | "wait";
  instructions: string;
  tasks: { nodeId: string; role: string }[];
  running: { nodeId: string; role: string; dispatchId: string }[];
  reviews: { artifactId: string; revision: number }[];
  requests?: { id: string; kind: string; summary: string }[];
}

export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  costUsd?: number;
}

export interface ProjectEntry {
  project: string;
  dir: string;
  workflow: string;
  context: string | null;
  status: string | null;
  updatedAt: string | null;
}

/** Without a project's name it has `projects` and `workflows`; without a run, nothing from `paused` on. */
/** The latest result of a gate's check. `evidence` is the condition's own. */
export interface CheckEntry {
  nodeId: string;
  status: string;
  summary: string;
  evidence?: JsonObject;
}

export interface Status {
  checks?: CheckEntry[];
  projects?: ProjectEntry[];
  workflows?: string[];
  project?: string;
  dir?: string;
  workflow?: string;
  context?: string | null;
  status?: NodeStatus | null;
  warnings?: string[];
  paused?: boolean;
  request?: string;
  contexts?: Record<string, NodeStatus>;
  counts?: Partial<Record<NodeStatus, number>>;
  openIssues?: number;
  usage?: Usage;
  budgetUsd?: number | null;
  nextAction?: NextAction;
  nodes?: NodeEntry[];
}

export interface NodeEntry {
  id: string;
  type: "task" | "sequence" | "parallel" | "gate" | "loop";
  status: NodeStatus;
  depth: number;
  role?: string;
  action?: string;
  floating?: boolean;
  retryCount?: number;
  round?: number;
  maxIterations?: number;
  branch?: string;
  dispatchId?: string;
  blocked?: boolean;
  needsDecision?: boolean;
  waived?: boolean;
  basis?: Basis;
  note?: string;
}

export interface GraphNode extends NodeEntry {
  parent?: string;
  slot?: "child" | "body" | "pass" | "fail";
  name?: string;
  pattern?: string;
  each?: string;
  needs?: string[];
  goto?: string[];
  lastFailure?: string;
}

export interface NodeDetail {
  nodeId: string;
  status: NodeStatus;
  spec: JsonObject;
  item: Json;
  startedAt: string | null;
  seconds: number | null;
  usage: Usage;
  why: string | null;
  note: string | null;
  prompt: string | null;
  inputs: string[];
  outputs: string[];
  dispatches: {
    id: string;
    status: string;
    note: string | null;
    openedAt: string;
    agent?: string;
    model?: string | null;
    usage?: Usage;
  }[];
  log: string | null;
}

export interface PackEntry {
  name: string;
  path: string;
  description: string | null;
  roles: string[];
  nodes: number;
  faults: string[];
}
