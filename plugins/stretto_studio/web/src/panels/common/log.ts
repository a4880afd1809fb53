import { useEffect, useRef, useState } from "react";
import { type ApiError, call } from "../../api/client";
import { type EngineEvent, onEvent, useConnection } from "../../api/events";
import type { InRun } from "../../api/operations";

export type LoggedEvent = Omit<EngineEvent, "project">;

const PAGE = 2000;

interface Log {
  /** Oldest first: the run's own, and those of the project since the run began. */
  events?: LoggedEvent[];
  /** Whether it reaches back to the start of the run. */
  isWhole: boolean;
  error?: ApiError;
}

/** Holds the end of a project's log, so that opening it costs the same however long the log is. */
function follow({ project_name, context }: Required<InRun>, show: (log: Log) => void) {
  const stopped = new AbortController();
  const read = (after: number, limit: number) => call("event_list", { project_name, after, limit }, stopped.signal);
  const isKept = (event: LoggedEvent) => !event.context || event.context === context;
  let events: LoggedEvent[] = [];
  let from: number | undefined;
  let to = 0;
  let queue = Promise.resolve();
  let isBehind = false;

  function enqueue(work: () => Promise<void>) {
    queue = queue.then(work).then(
      () => show({ events, isWhole: from === 0 }),
      (error: ApiError) => void (stopped.signal.aborted || show({ events, isWhole: from === 0, error })),
    );
  }

  async function readEarlier() {
    from ??= to = (await read(0, 0)).head;
    for (let hasFound = false; from > 0 && !hasFound;) {
      const after: number = Math.max(0, from - PAGE);
      const page: LoggedEvent[] = (await read(after, from - after)).events.filter(isKept);
      const start = page.findIndex((event) => event.type === "run.started");
      events = [...page.slice(Math.max(0, start)), ...events];
      from = start < 0 ? after : 0;
      hasFound = page.some((event) => event.context);
    }
  }

  async function readLater() {
    isBehind = false;
    if (from === undefined) return readEarlier();
    for (let head = Infinity; to < head;) {
      const page = await read(to, PAGE);
      [events, to, head] = [[...events, ...page.events.filter(isKept)], page.after, page.head];
    }
  }

  function catchUp() {
    if (!isBehind) enqueue(readLater);
    isBehind = true;
  }

  catchUp();
  const ends = [
    () => stopped.abort(),
    onEvent((event) => event.project === project_name && catchUp()),
    useConnection.subscribe((state) => state === "live" && catchUp()),
  ];
  return { earlier: () => enqueue(readEarlier), stop: () => ends.forEach((end) => end()) };
}

export function useLog(run: Required<InRun>) {
  const [log, setLog] = useState<Log>({ isWhole: false });
  const follower = useRef<ReturnType<typeof follow>>(null);
  useEffect(() => {
    follower.current = follow(run, setLog);
    return follower.current.stop;
  }, [run.project_name, run.context]);
  return { ...log, readEarlier: () => follower.current?.earlier() };
}
