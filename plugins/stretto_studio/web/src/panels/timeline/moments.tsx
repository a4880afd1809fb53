import type { Basis, GraphNode, Json } from "../../api/operations";
import type { State } from "../../ui";
import type { LoggedEvent } from "../common/log";
import { useWords } from "./words";

/** An event, as a person would tell it. */
export interface Moment {
  event: LoggedEvent;
  /** Into the words for events. The engine's bookkeeping has none. */
  key?: keyof ReturnType<typeof useWords>["events"];
  subject: string;
  state: State;
  node?: string;
  detail?: string;
  basis?: Basis;
}

const STATES: [RegExp, State][] = [
  [/:(failed|unmet|false|rejected|declined)$/, "failed"],
  [/[:.]blocked$/, "blocked"],
  [/:(completed|met|true|approved|answered|confirmed)$/, "completed"],
  [/:(cancelled|abort)$/, "cancelled"],
  [/(:skip|\.waived)$/, "skipped"],
  [/\.paused$/, "paused"],
  [/^(request\.opened|run\.parked)/, "waiting"],
  [/^(dispatch\.opened|run\.|loop\.)/, "active"],
];

/** The keys that can say more about an event, the best first. */
const DETAILS = ["cause", "why", "note", "comment", "summary", "reply", "message", "title", "error", "reason"];

const textOf = (...values: (Json | undefined)[]) =>
  values.find((value): value is string => typeof value === "string" && !!value);

function basisOf(key: string, { data }: LoggedEvent): Basis | undefined {
  if (key === "dispatch.ended:completed") return "reported";
  if (key === "effect.finished:met" || key === "effect.finished:completed") return "verified";
  if (key === "artifact.judged:approved" && (data.channel === "relayed" || data.channel === "imported"))
    return data.channel;
}

/** A node is called what the canvas calls it. */
export function momentsOf(events: LoggedEvent[], graph: GraphNode[] = []): Moment[] {
  const names = new Map<string | undefined, string | undefined>(graph.map(({ id, name }) => [id, name]));
  const known = useWords.now().events;
  const [nodes, hashes] = [new Map<Json | undefined, string | undefined>(), new Set<Json | undefined>()];
  return events.map((event) => {
    const { type, data } = event;
    if (type === "dispatch.opened") nodes.set(data.dispatch, textOf(data.node));
    // The effect kind "survey" takes the tree hash, which is no check.
    if (type === "effect.requested" && data.kind === "survey") hashes.add(data.effect);
    const outcome = data.status ?? data.verdict ?? data.passed ?? data.choice;
    const key = [`${type}:${outcome}`, type].find((one) => one in known && !hashes.has(data.effect)) as Moment["key"];
    const node = textOf(data.node, nodes.get(data.dispatch));
    return {
      event,
      key,
      node,
      subject:
        textOf(
          data.artifact,
          type.startsWith("request.") ? data.request : (names.get(node) ?? node),
          data.issue,
          data.tool,
          data.dispatch,
          data.item,
        ) ?? "",
      state: key ? (STATES.find(([pattern]) => pattern.test(key))?.[1] ?? "ready") : "idle",
      detail: textOf(...DETAILS.map((key) => data[key]))?.trim(),
      basis: key && basisOf(key, event),
    };
  });
}

export function Sentence({ moment: { key, subject, event } }: { moment: Moment }) {
  const words = useWords();
  const [before, after] = (key ? words.events[key] : `${event.type} %`).split("%");
  return (
    <span className="sentence">
      {before}
      {after !== undefined && <b>{subject}</b>}
      {after}
    </span>
  );
}
