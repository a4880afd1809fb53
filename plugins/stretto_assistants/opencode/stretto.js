// Written by stretto setup, which also replaces and removes it.
// It tells Stretto's guard what OpenCode is doing, in the shape of Claude Code's hooks, and acts on the answers.
import { spawn } from "node:child_process"

const WIRING = {}

const GUARD_TIMEOUT_MS = 60_000
const SERVER_TIMEOUT_MS = 30_000

/** The guard's answer to one event. Rejects if the guard cannot run. */
function ask(event) {
  return new Promise((resolve, reject) => {
    const [program, ...args] = WIRING.guard
    const guard = spawn(program, args, { timeout: GUARD_TIMEOUT_MS, killSignal: "SIGKILL", windowsHide: true })
    let answer = ""
    let complaint = ""
    guard.stdout.setEncoding("utf8").on("data", (text) => (answer += text))
    guard.stderr.setEncoding("utf8").on("data", (text) => (complaint += text))
    guard.on("error", reject)
    guard.on("close", (code, signal) => {
      if (code === 0) resolve(answer)
      else reject(new Error(complaint.trim().split("\n").at(-1) || `it ended with ${signal ?? code}`))
    })
    // A guard that ends before it has read everything is judged by its exit code.
    guard.stdin.on("error", () => {}).end(JSON.stringify(event))
  }).then((answer) => JSON.parse(answer.trim() || "{}"))
}

const contextOf = (answer) => answer.hookSpecificOutput?.additionalContext
const joined = (...texts) => texts.filter(Boolean).join("\n\n")
const textPart = (text) => ({ type: "text", text })

// The user's, the project's and a worker's copy of this file may all be loaded. The last, most specific, one acts.
const loaded = (globalThis[Symbol.for("stretto.guards")] ??= [])

/** What both versions share. `lookUp(id)` gives a session's `parentID`, `agent` and `tokens`. */
class Guard {
  #callers = new Map()
  /** Session → why it is due a briefing. */
  #briefings = new Map()
  /** Session → what it is to be told with its next prompt or tool result. */
  #notes = new Map()
  #sentBack = new Set()

  constructor(directory, lookUp) {
    this.directory = directory
    this.lookUp = lookUp
    loaded.push(this)
  }

  close() {
    if (loaded.includes(this)) loaded.splice(loaded.indexOf(this), 1)
  }

  get isActing() {
    return loaded.findLast((guard) => guard.directory === this.directory) === this
  }

  /** What to tell the model along with a prompt. `typed` is empty unless somebody typed it. */
  async prompt(id, typed) {
    const briefing = await this.#briefing(id)
    // A subagent's prompt is its parent's words, never the person's.
    if (!typed || (await this.#isSubagent(id))) return briefing
    this.#sentBack.delete(id)
    return joined(briefing, contextOf(await this.#tell("UserPromptSubmit", id, { prompt: typed })))
  }

  /** Throws, with words for the model, if the call may not be made. */
  async beforeTool(id, call) {
    const answer = await this.#ask("PreToolUse", id, call).catch((error) => {
      throw new Error(`Stretto's guard could not run (${error.message}). Ask the person to run \`stretto doctor\`.`)
    })
    const { permissionDecision, permissionDecisionReason } = answer.hookSpecificOutput ?? {}
    if (permissionDecision === "deny") throw new Error(permissionDecisionReason)
    this.remember(id, contextOf(answer))
  }

  /** What to tell the model along with a tool's result. */
  async afterTool(id, call, response) {
    const answer = await this.#tell("PostToolUse", id, { ...call, tool_response: response })
    return joined(await this.#briefing(id), contextOf(answer))
  }

  /** Why the session must carry on, if it must. */
  async stop(id) {
    // A worker's process ends with its turn, and the engine sees to what it left undone.
    if (WIRING.scope === "worker" || (await this.#isSubagent(id))) return undefined
    const answer = await this.#tell("Stop", id, { stop_hook_active: this.#sentBack.has(id) })
    if (answer.decision !== "block") return undefined
    this.#sentBack.add(id)
    return answer.reason
  }

  compacted(id) {
    this.#briefings.set(id, "compact")
  }

  remember(id, note) {
    if (note) this.#notes.set(id, joined(this.#notes.get(id), note))
  }

  async #briefing(id) {
    const source = (await this.#isSubagent(id)) ? undefined : this.#briefings.get(id)
    const notes = this.#notes.get(id)
    this.#briefings.delete(id)
    this.#notes.delete(id)
    return joined(source && contextOf(await this.#tell("SessionStart", id, { source })), notes)
  }

  #isSubagent(id) {
    return this.#caller(id).then((caller) => "agent_id" in caller, () => true)
  }

  async #caller(id) {
    if (!this.#callers.has(id)) {
      const { parentID, agent, tokens } = await this.lookUp(id)
      const parent = parentID && (await this.#caller(parentID))
      this.#callers.set(id, parent ? { ...parent, agent_id: id, agent_type: agent } : { session_id: id })
      if (!this.#briefings.has(id)) this.#briefings.set(id, tokens?.output ? "resume" : "startup")
    }
    return this.#callers.get(id)
  }

  async #ask(name, id, fields) {
    if (!this.isActing) return {}
    return ask({ hook_event_name: name, cwd: this.directory, ...(await this.#caller(id)), ...fields })
  }

  /** Only tool calls wait for a broken guard to be mended: the person must still be able to talk. */
  #tell(name, id, fields) {
    return this.#ask(name, id, fields).catch(() => ({}))
  }
}

const toolCall = (name, input, id) => ({ tool_name: name, tool_input: input, tool_use_id: id })
const failure = (message) => ({ content: [textPart(message)], isError: true })

// A launch answers yes to every question, as nobody is there. That suits a rule which asks about all that a basic tool
// does, since the role settles that. Where the person singled something out, the answer must be no.
const BASIC = ["*", "bash", "shell", "edit", "read", "grep", "glob", "list"]
const isSingledOut = (tool, pattern) => pattern !== "*" || !BASIC.includes(tool)

/** Version 1's table of rules: tool → effect, or tool → pattern → effect. */
function denyWhatIsSingledOut(rules) {
  for (const [tool, rule] of Object.entries(rules ?? {})) {
    if (rule === "ask" && isSingledOut(tool, "*")) rules[tool] = "deny"
    for (const [pattern, effect] of typeof rule === "object" ? Object.entries(rule) : [])
      if (effect === "ask" && isSingledOut(tool, pattern)) rule[pattern] = "deny"
  }
}

/** As in OpenCode, a pattern that ends with " *" also matches a command without arguments. */
function matches(pattern, text) {
  const source = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".")
  return new RegExp(`^${source.replace(/ \.\*$/, "( .*)?")}$`, "s").test(text)
}

async function version1({ client, directory }) {
  const guard = new Guard(directory, async (id) => (await client.session.get({ path: { id } })).data)
  /** Session → the agent and model of its turn, until that turn fails or the person interrupts it. */
  const turns = new Map()

  async function sendBack(id) {
    const turn = turns.get(id)
    turns.delete(id)
    const reason = turn && (await guard.stop(id))
    if (!reason) return
    const parts = [{ ...textPart(reason), synthetic: true }]
    await client.session.promptAsync({ path: { id }, body: { ...turn, parts } })
  }

  // `tool.execute.after` is skipped for a call that fails, and a refusal of Stretto's is one.
  async function reportFailure({ sessionID, tool, callID, state }) {
    const call = toolCall(tool, state.input, callID)
    guard.remember(sessionID, await guard.afterTool(sessionID, call, failure(state.error)))
  }

  return {
    dispose: async () => guard.close(),

    async config({ permission, agent }) {
      if (WIRING.scope === "worker") [permission, agent?.build?.permission].forEach(denyWhatIsSingledOut)
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      turns.set(sessionID, { agent: message.agent, model: message.model, variant: message.model?.variant })
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
      const note = await guard.prompt(sessionID, joined(...typed))
      if (!note) return
      // Parts are kept in the order of their ids.
      const id = `${parts.at(-1).id}_stretto`
      parts.push({ ...textPart(note), synthetic: true, id, sessionID, messageID: message.id })
    },

    "tool.execute.before": ({ tool, sessionID, callID }, { args }) =>
      guard.beforeTool(sessionID, toolCall(tool, args, callID)),

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      if (!result) return
      const isMcp = Array.isArray(result.content)
      const response = isMcp ? result : { content: [textPart(result.output)] }
      const note = await guard.afterTool(sessionID, toolCall(tool, args, callID), response)
      if (note && isMcp) result.content.push(textPart(note))
      else if (note) result.output = joined(result.output, note)
    },

    async event({ event: { type, properties } }) {
      if (type === "session.compacted") guard.compacted(properties.sessionID)
      else if (type === "session.error") turns.delete(properties.sessionID)
      else if (type === "session.idle") await sendBack(properties.sessionID).catch(() => {})
      else if (type === "message.part.updated" && properties.part.state?.status === "error")
        await reportFailure(properties.part)
    },
  }
}

async function version2(opencode) {
  const { session, tool, event, location } = opencode
  // Version 1 calls this too, with a context that has no such hooks.
  if (!tool?.hook || !session?.hook) return undefined
  const guard = new Guard(location.directory, (sessionID) => session.get({ sessionID }))

  await session.hook("prompt", async ({ sessionID, prompt }) => {
    if (guard.isActing) await serverStarted(opencode)
    const text = await guard.prompt(sessionID, prompt.text)
    if (text) await session.synthetic({ sessionID, text, resume: false })
  })

  if (WIRING.scope === "worker") {
    await opencode.permission.hook("evaluate", async (asked) => {
      if (asked.effect !== "ask") return
      const rules = (await opencode.agent.list()).data.find(({ id }) => id === asked.agent)?.permissions ?? []
      const deciding = asked.resources.map((resource) =>
        rules.findLast((rule) => matches(rule.action, asked.action) && matches(rule.resource, resource)),
      )
      if (deciding.some((rule) => rule?.effect === "ask" && isSingledOut(rule.action, rule.resource)))
        asked.effect = "deny"
    })
  }

  await session.hook("compaction", ({ sessionID }) => guard.compacted(sessionID))

  await tool.hook("execute.before", ({ sessionID, tool, input, id }) =>
    guard.beforeTool(sessionID, toolCall(tool, input, id)),
  )

  await tool.hook("execute.after", async (ended) => {
    const { sessionID, result, error } = ended
    const response = error ? failure(error.message) : { content: result.content, structuredContent: result.output }
    const text = await guard.afterTool(sessionID, toolCall(ended.tool, ended.input, ended.id), response)
    if (text) await session.synthetic({ sessionID, text, resume: false })
  })

  async function sendBack(sessionID) {
    // Each folder has its own instance of the plugin, and each of them hears of every session.
    if ((await session.get({ sessionID })).location.directory !== location.directory) return
    const text = await guard.stop(sessionID)
    if (text) await session.synthetic({ sessionID, text })
  }

  const listening = new AbortController()
  async function listen() {
    for await (const { type, data } of event.subscribe({ signal: listening.signal })) {
      if (type === "session.execution.succeeded") sendBack(data.sessionID).catch(() => {})
    }
  }
  listen().catch(() => {})

  return () => {
    listening.abort()
    guard.close()
  }
}

/** Version 2 starts a turn without waiting for its servers, so the first step would lack Stretto's tools. */
async function serverStarted({ mcp, tool }) {
  for (const deadline = Date.now() + SERVER_TIMEOUT_MS; Date.now() < deadline; ) {
    const status = (await mcp.list()).data.find(({ name }) => name === WIRING.server)?.status.status
    const hasTools = (await tool.list()).some(({ id }) => id.startsWith(`${WIRING.server}_`))
    if (hasTools || !["pending", "connected"].includes(status)) return
    await new Promise((resolve) => setTimeout(resolve, 50))
  }
}

export default { id: `stretto.${WIRING.scope}`, server: version1, setup: version2 }
