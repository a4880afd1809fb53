import { useEffect, useState } from "react";
import { create } from "zustand";
import { type ApiError, call } from "../../api/client";
import { onEvent, useConnection } from "../../api/events";
import type { JsonObject, Result } from "../../api/operations";
import { refresh, useQuery } from "../../api/queries";

export type Listed = Result<"conversation_list">["conversations"][number];

export type Entry = { seq: number } & (
  | { type: "opened"; kind: Listed["kind"]; role: string | null }
  | { type: "user" | "assistant" | "note" | "waiting"; text: string }
  | { type: "tool_start"; callId: string; tool: string; arguments: JsonObject }
  | { type: "approval"; callId: string; tool: string; arguments: JsonObject; requestId: string | null }
  | { type: "tool_end"; callId: string; tool: string; success: boolean; text: string; ms: number; answer?: string }
  | { type: "question"; callId: string; question: string }
  | { type: "plan"; steps: { title: string; status: string }[] }
  | { type: "skill"; name: string }
  | { type: "error"; code: string; message: string }
  | { type: "done"; status: string; message: string }
  | { type: "summary" | "resumed" }
);

const WAIT_SECONDS = 25;
const NO_ENTRIES: Entry[] = [];
const useTranscripts = create<Record<string, Entry[]>>(() => ({}));

export const keyOf = (project?: string, id?: string) => JSON.stringify([project, id]);

export const entriesOf = (project?: string, id?: string) => useTranscripts.getState()[keyOf(project, id)] ?? NO_ENTRIES;

/** Entries come both from a turn's stream and from reading, so each is put in its place by its seq. */
export function addEntries(project: string | undefined, id: string, entries: Entry[]): void {
  const known = [...entriesOf(project, id)];
  for (const entry of entries) if (entry.seq === known.length + 1) known.push(entry);
  useTranscripts.setState({ [keyOf(project, id)]: known });
}

/** The question or the call that the agent has stopped for. */
export function awaitedIn(entries: Entry[]) {
  const [asked, last] = entries.slice(-2);
  const isAsking = last?.type === "done" && (asked?.type === "approval" || asked?.type === "question");
  return isAsking ? asked : undefined;
}

export const useConversations = (project?: string) =>
  useQuery(
    "conversation_list",
    { project_name: project },
    (event) => event.project === project && /^(agent|dispatch|request)\./.test(event.type),
  );

const launched = new Set<string>();

// The built-in agent opens its conversation a moment after this event, and that leaves no event of its own.
onEvent(async ({ project, type, data }) => {
  if (type !== "agent.started" || data.agent !== "builtin") return;
  launched.add(keyOf(project, String(data.dispatch)));
  if (launched.size > 1) return;
  for (const key of launched) {
    const [project_name, conversation_id] = JSON.parse(key);
    const after = entriesOf(project_name, conversation_id).length;
    // One at a time, since a browser has few connections. A launch that failed shows on the canvas.
    await call("conversation_read", { project_name, conversation_id, after, wait: 5 }).catch(() => {});
    refresh("conversation_list");
    launched.delete(key);
  }
});

/** A conversation's entries, followed for as long as its agent works. `head` is the last seq that is known to exist. */
export function useTranscript(project: string | undefined, id: string | undefined, head: number, isStreamed: boolean) {
  const isLive = useConnection((state) => state === "live");
  const [error, setError] = useState<ApiError>();
  useEffect(() => {
    setError(undefined);
    if (!id || isStreamed || !isLive) return;
    const stopped = new AbortController();
    follow(project, id, stopped.signal).catch((error) => stopped.signal.aborted || setError(error));
    return () => stopped.abort();
  }, [project, id, head, isStreamed, isLive]);
  return { entries: useTranscripts((all) => all[keyOf(project, id)] ?? NO_ENTRIES), error };
}

async function follow(project: string | undefined, id: string, signal: AbortSignal) {
  for (let wait = 0; ; wait = WAIT_SECONDS) {
    const asked = { project_name: project, conversation_id: id, after: entriesOf(project, id).length, wait };
    const { entries, after, head } = await call("conversation_read", asked, signal);
    addEntries(project, id, entries as Entry[]);
    if (after >= head && entriesOf(project, id).at(-1)?.type === "done") return;
  }
}
