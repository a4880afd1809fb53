import type { Args, OperationName, Result } from "./operations";

/** A refusal by the engine, or a failure to reach it. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

/** A refusal that has a `then` ends with a sentence that tells an agent which tool to call. */
const causeOf = (message: string, then?: string) => (then ? message.replace(/\s+\w+ \w+\.$/, "") : message);

const TOKEN_KEY = `stretto.token:${location.pathname}`;

/** Moves the token out of the address bar, into storage that lasts as long as the tab. */
function takeToken(): string {
  const address = new URL(location.href);
  const given = address.searchParams.get("token");
  if (given) {
    sessionStorage.setItem(TOKEN_KEY, given);
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  return sessionStorage.getItem(TOKEN_KEY) ?? "";
}

const token = takeToken();
export const hasToken = token !== "";

/** Starts afresh, so that nothing of the last holder stays on the page. An empty token signs out. */
export function changeToken(next: string): void {
  sessionStorage.setItem(TOKEN_KEY, next);
  location.reload();
}

const headers = {
  // `fetch` throws on what a header cannot hold, which would look like a lost connection. No token has such characters.
  Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}`,
  "Content-Type": "application/json",
  "Stretto-Caller": JSON.stringify({ channel: "studio" }),
};

/** `fetch` with the token, for a path relative to the page. It rejects with an ApiError unless the reply is OK. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(path, { ...init, headers }).catch((error: Error) => {
    throw new ApiError(error.name === "AbortError" ? "aborted" : "offline", error.message);
  });
  if (response.ok) return response;
  // The server has done nothing, so asking again is safe.
  if (response.status === 429) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * (Number(response.headers.get("Retry-After")) || 1)));
    return request(path, init);
  }
  const body = await response.json().catch(() => ({}));
  const { code = "http_error", message = response.statusText, then, ...rest } = body.error ?? {};
  throw new ApiError(response.status === 401 ? "unauthorized" : code, causeOf(message, then), rest.details ?? rest);
}

// Why a check failed names its log's file, for the agent that reworks it. The page shows the log itself.
const LOG_FILE = / \([^()\n]+[\\/]logs[\\/][\w-]+\.log\)/g;
const ABOUT_NODES: OperationName[] = ["project_status", "run_graph", "node_read", "inbox_list"];
const FOR_READING = ["note", "why", "summary", "lastFailure"];

export async function call<N extends OperationName>(name: N, args: Args<N>, signal?: AbortSignal): Promise<Result<N>> {
  const response = await request(`api/${name}`, { method: "POST", body: JSON.stringify(args), signal });
  const text = await response.text();
  if (!ABOUT_NODES.includes(name) || !text.includes(".log)")) return JSON.parse(text);
  return JSON.parse(text, (key, value) =>
    FOR_READING.includes(key) && typeof value === "string" ? value.replace(LOG_FILE, "") : value,
  );
}
