import type { GraphNode, Status } from "../api/operations";
import type { Box, Kind } from "../canvas/boxes";
import { useWords as useCanvasWords } from "../canvas/words";
import type { State } from "../ui";
import { useWords } from "./words";

export const kindOf = (node: GraphNode): Kind => (node.action ? "tool" : node.type);

/** `isWaiting` is whether the inbox has an item of it. */
export function stateOfRun({ status, paused }: Pick<Status, "status" | "paused">, isWaiting: boolean): State {
  if (status !== "active") return status ?? "idle";
  return isWaiting ? "waiting" : paused ? "paused" : "active";
}

/** A run at one moment. `asking` has the nodes that wait for a person's answer or confirmation. */
export interface Shown {
  status: Status;
  nodes: GraphNode[];
  asking: ReadonlySet<string | null>;
  isWaiting: boolean;
}

export function stateOf(node: GraphNode, { status, asking, isWaiting }: Shown): State {
  if (node.status !== "active") return node.status;
  if (node.needsDecision || asking.has(node.id)) return "waiting";
  if (node.blocked) return "blocked";
  if (node.role && !node.dispatchId) return "ready";
  if (node.type === "gate" && node.awaitsReview) return "waiting";
  return node.parent || node.floating ? "active" : stateOfRun(status, isWaiting);
}

function noteOf(node: GraphNode, state: State): Box["note"] {
  const words = useWords.now();
  if (node.waived) return undefined;
  const hasFailed = node.status === "failed" || node.blocked;
  if (node.note)
    return {
      // A card has two lines, and shows already which gate it is.
      text: (hasFailed && node.cause) || node.note,
      tone: hasFailed ? "danger" : state === "waiting" ? "waiting" : "neutral",
    };
  // Why a gate sent the work back matters until it has passed.
  const isUnsettled = node.status !== "completed" && (node.type === "gate" || node.type === "task");
  return node.lastFailure && isUnsettled
    ? { text: words.lastFailure(node.cause ?? node.lastFailure), tone: "danger" }
    : undefined;
}

export function subtitleOf(node: GraphNode): string {
  const words = useCanvasWords.now();
  if (node.maxIterations && node.status !== "pending")
    return useWords.now().round((node.round ?? 0) + 1, node.maxIterations);
  return node.pattern ?? node.role ?? node.action ?? (node.each ? words.each(node.each) : words.kinds[node.type]);
}

/** The run's tree, and beside it the floating tasks that have been called on. */
export function treesOf(shown: Shown): Box[] {
  const { nodes } = shown;
  const boxes = new Map<string | undefined, Box>();
  const floating: Box = {
    key: "/floating",
    kind: "floating",
    title: useCanvasWords.now().kinds.floating,
    children: [],
    needs: [],
    jumps: [],
  };
  for (const node of nodes) {
    const state = stateOf(node, shown);
    const box: Box = {
      key: node.id,
      kind: kindOf(node),
      isTeam: !!node.pattern,
      title: node.name ?? node.id,
      subtitle: node.parent || node.type !== "sequence" ? subtitleOf(node) : undefined,
      children: [],
      branch: node.slot === "pass" || node.slot === "fail" ? node.slot : undefined,
      needs: node.needs ?? [],
      jumps: node.goto ?? [],
      state,
      basis: node.basis,
      retries: node.retryCount,
      note: noteOf(node, state),
    };
    boxes.set(node.id, box);
    if (!node.floating) boxes.get(node.parent)?.children.push(box);
    else if (node.status !== "pending" && node.status !== "skipped") floating.children.push(box);
  }
  return [boxes.get(nodes[0]!.id)!, ...(floating.children.length ? [floating] : [])];
}
