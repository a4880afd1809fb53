/** Names for the parts of results that several features share. The types themselves come from the engine's schemas. */
import type { Operations } from "./generated";

export type { Json, JsonObject } from "./generated";

export type OperationName = keyof Operations;
export type Args<N extends OperationName> = Operations[N][0];
export type Result<N extends OperationName> = Operations[N][1];

export type InRun = { project_name: string; context?: string };
export type Status = Result<"project_status">;
export type ProjectEntry = NonNullable<Status["projects"]>[number];
export type NodeEntry = NonNullable<Status["nodes"]>[number];
export type CheckEntry = NonNullable<Status["checks"]>[number];
export type GraphNode = Result<"run_graph">["nodes"][number];
export type NodeDetail = Result<"node_read">;
/** What a finished node rests on. */
export type Basis = NonNullable<NodeEntry["basis"]>;
