import { create } from "zustand";
import { ApiError, request } from "./client";
import type { JsonObject } from "./operations";

export interface EngineEvent {
  project: string;
  seq: number;
  type: string;
  at: string | number;
  context: string | null;
  caller: Record<string, string>;
  data: JsonObject;
}

export const useConnection = create<"connecting" | "live" | "offline" | "unauthorized">(() => "connecting");

const listeners = new Set<(event: EngineEvent) => void>();
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

/** Hears of the events of every project and process. Call the result to stop. */
export function onEvent(listener: (event: EngineEvent) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The `data` of each server-sent event. EventSource cannot send the token in a header. */
export async function* readEvents<T>(response: Response): AsyncGenerator<T> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop()!;
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}

/** Keeps the page's one stream open. */
export async function followEvents(): Promise<void> {
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(2 * delay, LAST_RETRY_MS)) {
    try {
      const response = await request("api/events");
      useConnection.setState("live", true);
      delay = FIRST_RETRY_MS;
      for await (const event of readEvents<EngineEvent>(response)) listeners.forEach((listener) => listener(event));
    } catch (error) {
      if (error instanceof ApiError && error.code === "unauthorized")
        return useConnection.setState("unauthorized", true);
    }
    useConnection.setState("offline", true);
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}
