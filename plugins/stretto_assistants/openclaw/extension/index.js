// Written by stretto setup. It puts OpenClaw's events to Stretto's guard, in the shape of Claude Code's hooks.

import { execFile } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";

const settings = JSON.parse(readFileSync(new URL("./settings.json", import.meta.url), "utf8"));

// OpenClaw gives up on a handler after 15 seconds, without saying why.
const GUARD_TIMEOUT_MS = 12_000;
const SESSIONS_KEPT = 1000;
// They only lead to other tools, whose calls fire hooks of their own.
const WRAPPERS = new Set(["tool_call", "tool_search", "tool_describe"]);

// OpenClaw loads this file more than once, and calls the handlers of different copies.
const sessions = (globalThis[Symbol.for(`sessions of ${settings.guard}`)] ??= new Map());

function runGuard(event) {
  const [program, ...args] = settings.guard;
  return new Promise((resolve, reject) => {
    const guard = execFile(program, args, { timeout: GUARD_TIMEOUT_MS, windowsHide: true }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim().split("\n").at(-1) || error.message)) : resolve(stdout),
    );
    // A guard that has ended early is reported by its exit.
    guard.stdin?.on("error", () => {}).end(JSON.stringify(event));
  }).then((stdout) => JSON.parse(stdout.trim() || "{}"));
}

class Session {
  /** Why the guard is yet to hear of a start, if it is. */
  startSource = "resume";
  /** The turn under way: its `runId`, what was `typed` to start it, and whether it `wasSentBack`. */
  turn = {};
  #notes = [];
  #queue = Promise.resolve();

  /** One event at a time: OpenClaw does not wait for `after_tool_call`, which may be what joins a run. */
  ask(event) {
    const answered = this.#queue.then(async () => {
      const answer = await runGuard(event);
      const note = answer.hookSpecificOutput?.additionalContext;
      if (note) this.#notes.push(note);
      return answer;
    });
    this.#queue = answered.catch(() => {});
    return answered;
  }

  /** Few hooks can speak to the model, so the guard's notes wait for the next prompt or tool result. */
  async takeNotes() {
    await this.#queue;
    return this.#notes.splice(0).join("\n\n");
  }
}

function sessionOf({ sessionKey }) {
  const session = sessions.get(sessionKey) ?? new Session();
  sessions.delete(sessionKey);
  sessions.set(sessionKey, session);
  if (sessions.size > SESSIONS_KEPT) sessions.delete(sessions.keys().next().value);
  return session;
}

/** Who is acting, as the guard's fields. */
function identify(api, { agentId, sessionKey, sessionId }) {
  const { session: store, resolveAgentWorkspaceDir } = api.runtime.agent;
  const entryOf = (key) =>
    store.getSessionEntry({ agentId: /^agent:([^:]+)/.exec(key)?.[1] ?? agentId, sessionKey: key });
  const entry = sessionKey && entryOf(sessionKey);
  const { agents } = api.config;
  const configured = agents?.entries?.[agentId]?.cwd ?? agents?.defaults?.cwd;
  const cwd =
    entry?.spawnedCwd ?? (configured ? api.resolvePath(configured) : resolveAgentWorkspaceDir(api.config, agentId));
  if (!entry?.spawnedBy) return { session_id: sessionId, cwd };

  let root = entry;
  for (let parent; root.spawnedBy && (parent = entryOf(root.spawnedBy)); ) root = parent;
  // Labels must differ, so anything may follow the name.
  const name = /^stretto-[\w-]+/.exec(entry.label ?? "")?.[0];
  return { session_id: root.sessionId, cwd, agent_id: sessionId, agent_type: name ?? "subagent" };
}

function isWrapper({ toolName, toolKind }) {
  return WRAPPERS.has(toolName) || toolKind === "code_mode_exec";
}

/** Heartbeats and cron jobs have their own triggers; other sessions' messages have the user's, and a provenance. */
function isTyped({ trigger, inputProvenance }) {
  return trigger === "user" && (inputProvenance?.kind ?? "external_user") === "external_user";
}

function register(api) {
  const ask = (name, context, fields) =>
    sessionOf(context).ask({ hook_event_name: name, ...identify(api, context), ...fields });
  // Only a tool call is stopped by a broken guard; the chat must go on, so that the person hears of it.
  const tell = (name, context, fields) =>
    ask(name, context, fields).catch((error) => {
      api.logger.warn(`Stretto's guard failed on ${name}: ${error.message}`);
      return {};
    });
  const brief = async (context) => {
    const session = sessionOf(context);
    const source = session.startSource;
    session.startSource = null;
    if (source) await tell("SessionStart", context, { source });
  };

  api.on("session_start", ({ resumedFrom }, context) => {
    sessionOf(context).startSource = resumedFrom ? "resume" : "startup";
  });

  api.on("after_compaction", (_, context) => {
    sessionOf(context).startSource = "compact";
    return brief(context);
  });

  api.on("before_prompt_build", async ({ prompt, currentUserMessage }, context) => {
    const session = sessionOf(context);
    // A later prompt of the same turn is OpenClaw's own: a retry, or our sending it back.
    if (session.turn.runId !== context.runId) {
      session.turn = { runId: context.runId, typed: isTyped(context) ? (currentUserMessage ?? prompt) : undefined };
    }
    const { agent_type } = identify(api, context);
    if (agent_type) return { appendSystemContext: settings.subagents?.[agent_type] };
    await brief(context);
    return { prependContext: (await session.takeNotes()) || undefined };
  });

  // The first hook that is told whether the sender is the owner. Its prompt is no longer the typed one.
  api.on("before_agent_run", async ({ senderIsOwner }, context) => {
    const { turn } = sessionOf(context);
    const prompt = turn.typed;
    turn.typed = undefined;
    if (prompt && senderIsOwner === true && !identify(api, context).agent_id) {
      await tell("UserPromptSubmit", context, { prompt });
    }
    return { outcome: "pass" };
  });

  api.on("before_tool_call", async (event, context) => {
    if (isWrapper(event)) return;
    try {
      const answer = await ask("PreToolUse", context, { tool_name: event.toolName, tool_input: event.params });
      const { permissionDecision, permissionDecisionReason } = answer.hookSpecificOutput ?? {};
      if (permissionDecision === "deny") return { block: true, blockReason: permissionDecisionReason };
    } catch (error) {
      const blockReason = `Stretto's guard could not run (${error.message}). Ask the person to run \`stretto doctor\`.`;
      return { block: true, blockReason };
    }
  });

  api.on("after_tool_call", async (event, context) => {
    if (!event.toolName.startsWith("stretto__")) return;
    const { content, details } = event.result ?? {};
    const tool_response = { content, structuredContent: details?.structuredContent, isError: Boolean(event.error) };
    await tell("PostToolUse", context, { tool_name: event.toolName, tool_input: event.params, tool_response });
  });

  api.registerAgentToolResultMiddleware(
    async ({ result }, context) => {
      const text = await sessionOf(context).takeNotes();
      if (text) return { result: { ...result, content: [...result.content, { type: "text", text }] } };
    },
    { runtimes: ["openclaw", "codex"] },
  );

  api.on("before_agent_finalize", async ({ stopHookActive }, context) => {
    if (context.trigger !== "user" || identify(api, context).agent_id) return;
    const { turn } = sessionOf(context);
    // OpenClaw's own runtime never sets `stopHookActive`.
    const stop_hook_active = Boolean(stopHookActive || turn.wasSentBack);
    const { decision, reason } = await tell("Stop", context, { stop_hook_active });
    if (decision !== "block") return;
    turn.wasSentBack = true;
    return { action: "revise", reason };
  });

  if (settings.transcript) {
    api.on("before_message_write", ({ message }) => {
      appendFileSync(settings.transcript, `${JSON.stringify(message)}\n`);
    });
  }
}

export default { id: "stretto", name: "Stretto", register };
