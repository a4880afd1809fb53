import { useEffect } from "react";
import type { Result } from "../../api/operations";
import { isTurnOfRun, refresh, useQuery } from "../../api/queries";
import { StatusBadge } from "../../ui";
import { useWords } from "./words";

const STATES = {
  ready: "completed",
  idle: "idle",
  connecting: "active",
  failed: "failed",
  disabled: "cancelled",
} as const;
const CONNECTING_MS = 1000;

export type Server = Result<"tool_servers">["servers"][number];

export type Tool = Result<"tool_list">["tools"][number];

export type Called = Result<"tool_call">;

/** Whose lists and whose folder apply. */
export interface Scope {
  project_name?: string;
  role?: string;
}

/** Asking starts no server. A connection leaves no event, so one that is being made is looked at again. */
export function useServers(project?: string) {
  const answer = useQuery(
    "tool_servers",
    { project_name: project },
    (event) => isTurnOfRun(event) || /^(tools\/|effect\.finished)/.test(event.type),
  );
  useEffect(() => {
    if (!answer.data?.servers.some(({ state }) => state === "connecting")) return;
    const timer = setTimeout(() => refresh("tool_servers"), CONNECTING_MS);
    return () => clearTimeout(timer);
  }, [answer]);
  return answer;
}

/** Asking starts the servers. */
export function useTools(scope: Scope & { server?: string }) {
  const answer = useQuery("tool_list", scope, () => false);
  useEffect(() => refresh("tool_servers"), [answer]);
  return answer;
}

export const shortName = ({ name, server }: Tool) => name.slice(server.length + 1);

export function ServerState({ server: { state, source } }: { server: Server }) {
  const words = useWords();
  // Only an MCP server has a connection.
  if (source !== "mcp" && state === "ready") return <span className="figure">{words.local}</span>;
  return <StatusBadge plain state={STATES[state]} label={words.states[state]} />;
}
