import { useMemo, useSyncExternalStore } from "react";
import { type ApiError, call } from "./client";
import type { Args, OperationName, Result } from "./operations";
import { type EngineEvent, onEvent, useConnection } from "./events";

export interface Answer<T> {
  /** The last result. It stays while a newer one is fetched, and while the engine cannot be reached. */
  data?: T;
  error?: ApiError;
}

/** Which events outdate a result. By default those of its `project_name`; none, if it has no such argument. */
type Outdates = (event: EngineEvent) => boolean;

/** Whether a run has started, ended or gone back. A pause changes none of what depends on that. */
export const isTurnOfRun = ({ type }: EngineEvent) => /^run\.(?!paused|resumed)/.test(type);

const live = new Map<string, Query>();
const UNANSWERED: Answer<never> = {};

/** One call, shared by all who ask the same, and made again when it is out of date. */
class Query {
  answer: Answer<unknown> = UNANSWERED;
  private readers = new Set<() => void>();
  private isFetching = false;
  private isStale = false;

  constructor(
    readonly name: OperationName,
    private args: object,
    readonly outdates: Outdates,
  ) {}

  add(reader: () => void, onUnused: () => void) {
    this.readers.add(reader);
    return () => {
      this.readers.delete(reader);
      // A view that replaces another often asks the same, and should not start blank.
      setTimeout(() => this.readers.size === 0 && onUnused());
    };
  }

  async refresh() {
    // All is fetched as soon as the stream is open.
    if (useConnection.getState() === "connecting") return;
    this.isStale = true;
    if (this.isFetching) return;
    this.isFetching = true;
    // A transaction's events arrive together, and need only one call.
    await new Promise((resolve) => setTimeout(resolve));
    while (this.isStale) {
      this.isStale = false;
      this.answer = await call(this.name, this.args as never).then(
        (data) => ({ data }),
        (error: ApiError) => ({ error, data: error.code === "offline" ? this.answer.data : undefined }),
      );
      this.readers.forEach((reader) => reader());
    }
    this.isFetching = false;
  }
}

/** Fetches the results of these operations again, or of all. It is for changes that leave no event. */
export function refresh(...names: OperationName[]): void {
  for (const query of live.values()) if (!names.length || names.includes(query.name)) void query.refresh();
}

onEvent((event) => live.forEach((query) => query.outdates(event) && void query.refresh()));
// Whatever happened while the stream was down has been missed.
useConnection.subscribe((state) => state === "live" && refresh());
// The person may have been to a text editor, and its saves leave no event.
addEventListener("focus", () => refresh());

function watch(name: OperationName, args: object | null, key: string, outdates?: Outdates) {
  const project = args && "project_name" in args ? args.project_name : undefined;
  return {
    read: () => live.get(key)?.answer ?? UNANSWERED,
    subscribe(reader: () => void) {
      if (args === null) return () => {};
      const query = live.get(key) ?? new Query(name, args, outdates ?? ((event) => event.project === project));
      if (!live.has(key)) void query.refresh();
      live.set(key, query);
      return query.add(reader, () => live.get(key) === query && live.delete(key));
    },
  };
}

/** An operation's result, kept up to date. With null for `args` nothing is asked. */
export function useQuery<N extends OperationName>(name: N, args: Args<N> | null, outdates?: Outdates) {
  const key = JSON.stringify([name, args]);
  const { subscribe, read } = useMemo(() => watch(name, args, key, outdates), [key]);
  return useSyncExternalStore(subscribe, read) as Answer<Result<N>>;
}
