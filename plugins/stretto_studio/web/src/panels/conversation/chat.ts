import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import { ApiError, call, request } from "../../api/client";
import { onEvent, readEvents } from "../../api/events";
import type { Result } from "../../api/operations";
import { refresh } from "../../api/queries";
import type { Settlement } from "../common/requests";
import type { Role } from "../common/roles";
import { addEntries, awaitedIn, type Entry, entriesOf, keyOf } from "./transcripts";

export type Match = Result<"route">["roles"][number];

/** Where the person is in one project's conversations. */
interface Seat {
  /** The role that they chose. Without one, each message is routed. */
  agent?: string;
  /** The conversation in view. Without one, the next message starts a chat. */
  open?: string;
  draft: string;
  turn?: { id?: string; role?: string; streamed: string; stop: () => void };
  fault?: { code: string; message: string };
}

const VACANT: Seat = { draft: "" };
const useSeats = create<Record<string, Seat>>()(
  persist(() => ({}), {
    name: "stretto.messages",
    storage: createJSONStorage(() => sessionStorage),
    partialize: (seats: Record<string, Seat>) =>
      Object.fromEntries(Object.entries(seats).map(([key, { draft }]) => [key, { draft }])),
  }),
);

export const seatIn = (project?: string) => useSeats.getState()[keyOf(project)] ?? VACANT;

export const useSeat = <T>(project: string | undefined, pick: (seat: Seat) => T) =>
  useSeats((seats) => pick(seats[keyOf(project)] ?? VACANT));

export const changeSeat = (project: string | undefined, change: Partial<Seat>) =>
  useSeats.setState({ [keyOf(project)]: { ...seatIn(project), ...change } });

/** The roles that fit a text, best first. Without the plugin that routes, none does. */
export async function matchesFor(project: string | undefined, text: string, signal?: AbortSignal): Promise<Match[]> {
  if (!project || !text.trim()) return [];
  return call("route", { project_name: project, text }, signal).then(
    ({ roles }) => roles,
    () => [],
  );
}

/**
 * Where a message goes. A chat has one role, so the open one goes on unless the person has chosen another role, or
 * the text fits another and not this one. A role that is not among `roles` any more gets nothing.
 */
export function destination(
  project: string | undefined,
  { agent, open }: Pick<Seat, "agent" | "open">,
  matches: Match[],
  roles: { id: string }[] | undefined,
): { id?: string; role?: string; reason?: string } {
  const entries = entriesOf(project, open);
  const opening = entries[0]?.type === "opened" ? entries[0] : undefined;
  const isGone = !!opening?.role && !!roles && !roles.some(({ id }) => id === opening.role);
  const current = (!isGone && opening?.role) || undefined;
  const stays = !isGone && !!awaitedIn(entries) && opening?.kind === "chat";
  const match = agent || stays ? undefined : (matches.find(({ id }) => id === current) ?? matches[0]);
  const role = stays ? current : (agent ?? match?.id ?? current);
  return {
    id: opening?.kind === "chat" && !isGone && role === current ? open : undefined,
    role,
    reason: match?.reason,
  };
}

type Frame =
  | Entry
  | { type: "conversation"; id: string }
  | { type: "text"; text: string }
  | { type: "text_reset" }
  | { type: "error"; code: string; message: string; seq?: undefined };

/** One turn of a chat. With neither text nor approval, the agent carries on. */
export async function takeTurn(
  project: string | undefined,
  said: { id?: string; text?: string; approval?: Settlement },
) {
  // As it is now: what the person clicks while the message is routed is meant for the next one.
  const seat = seatIn(project);
  if (seat.turn) return;
  const { text, approval } = said;
  const stopped = new AbortController();
  let turn: NonNullable<Seat["turn"]> = { id: said.id, streamed: "", stop: () => stopped.abort() };
  const show = (change: Partial<typeof turn>) => changeSeat(project, { turn: (turn = { ...turn, ...change }) });
  let isHeard = false;
  changeSeat(project, { turn, fault: undefined, ...(text && { draft: "" }) });
  try {
    const [matches, listed] = await Promise.all([
      text && !seat.agent ? matchesFor(project, text, stopped.signal) : [],
      text && project ? call("role_list", { project_name: project }).catch(() => undefined) : undefined,
    ]);
    const { id, role } = text
      ? destination(project, seat, matches, listed?.roles as Role[] | undefined)
      : { id: said.id, role: undefined };
    const body = JSON.stringify({ project_name: project, conversation_id: id, role, text, approval });
    const response = await request("agent/chat", { method: "POST", body, signal: stopped.signal });
    for await (const frame of readEvents<Frame>(response)) {
      if (frame.type === "conversation") {
        show({ id: frame.id, role: role ?? roleOf(project, frame.id) });
        if (text) changeSeat(project, { open: frame.id });
      } else if (frame.type === "text") show({ streamed: turn.streamed + frame.text });
      else if (frame.type === "text_reset") show({ streamed: "" });
      else if (frame.seq) {
        isHeard = true;
        addEntries(project, turn.id!, [frame]);
        if (frame.type === "assistant") show({ streamed: "" });
        if (frame.type === "opened") refresh("conversation_list");
      } else if (frame.type === "error") throw new ApiError(frame.code, frame.message);
    }
  } catch (error) {
    const { code = "offline", message } = error as ApiError;
    if (!stopped.signal.aborted) changeSeat(project, { fault: { code, message } });
    // A message that never arrived is not lost.
    if (text && !isHeard) changeSeat(project, { draft: [text, seatIn(project).draft].filter(Boolean).join("\n") });
  }
  changeSeat(project, { turn: undefined });
  refresh("conversation_list");
}

function roleOf(project: string | undefined, id: string) {
  const [opening] = entriesOf(project, id);
  return (opening?.type === "opened" && opening.role) || undefined;
}

// A chat whose call was settled in the inbox, or in a terminal, goes on by itself.
onEvent(({ project, type, data }) => {
  const { open } = seatIn(project);
  const entries = entriesOf(project, open);
  const awaited = awaitedIn(entries);
  const isChat = entries[0]?.type === "opened" && entries[0].kind === "chat";
  if (type === "request.closed" && isChat && awaited?.type === "approval" && awaited.requestId === data.request)
    void takeTurn(project, { id: open });
});
