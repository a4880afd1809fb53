import "./agents.css";
import { CircleHelp, Route } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { Status } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { askToStart } from "../../projects/starting";
import { usePlace, useRun, useSide } from "../../store";
import { Dialog, IconButton, Kbd, type State, StatusIcon, useKeys } from "../../ui";
import { type Request, useRequests } from "../common/requests";
import { Avatar, type Role, useRoles } from "../common/roles";
import { changeSeat, seatIn, useSeat } from "../conversation/chat";
import { useConversations } from "../conversation/transcripts";
import { RoleTools } from "../tools/RoleTools";
import { useGestures } from "./gestures";
import { useWords } from "./words";

const FAINTEST = 0.3;
const OPACITY_STEP = 0.1;
const MOST_NAMED = 5;

const useBar = create<{ opacity: number }>()(persist(() => ({ opacity: 1 }), { name: "stretto.bar" }));

function stateOfRole(role: string, status: Status | undefined, requests: Request[], chat?: State): State {
  const nodes = status?.nodes?.filter((node) => node.role === role) ?? [];
  const open = nodes.filter((node) => node.status === "active");
  const asking = new Set(requests.filter(({ context }) => context === status?.context).map(({ nodeId }) => nodeId));
  if (chat === "waiting" || open.some((node) => node.needsDecision || asking.has(node.id))) return "waiting";
  if (chat === "active" || open.some((node) => node.dispatchId)) return "active";
  if (open.some((node) => node.blocked)) return "blocked";
  if (open.length) return status?.paused ? "paused" : "ready";
  return nodes.some((node) => node.status === "failed") ? "failed" : "idle";
}

export function AgentBar() {
  const words = useWords();
  const project = usePlace((place) => place.project)!;
  const { status } = useRun();
  const present = useQuery("project_status", { project_name: project }).data;
  const roles = useRoles(project).data?.roles ?? [];
  const requests = useRequests(project) ?? [];
  const conversations = useConversations(project).data?.conversations;
  const chosen = useSeat(project, (seat) => seat.agent);
  const chatting = useSeat(project, (seat) => seat.turn?.role);
  const { opacity } = useBar();
  const [fades, setFades] = useState(0);
  const [dialog, setDialog] = useState<{ toolsOf?: string } | "help">();
  const bar = useRef<HTMLDivElement>(null);

  function stateOfChat(role: string): State | undefined {
    if (chatting === role) return "active";
    if (conversations?.find((one) => one.role === role && one.kind === "chat")?.status === "waiting") return "waiting";
  }

  function switchTo(agent?: string) {
    useSide.setState({ tab: "conversation" });
    if (agent === seatIn(project).agent) return;
    const latest = conversations?.find(({ role }) => role === agent)?.id;
    changeSeat(project, { agent, fault: undefined, ...(agent && { open: latest }) });
  }

  /** A gesture is easily made by mistake, so the dialog first names what would start. */
  function runWorkflow(role?: Role) {
    const kind = Object.values(present?.contexts ?? {}).includes("active") ? "patch" : "iteration";
    askToStart({ kind, workflow: role?.workflow, request: seatIn(project).draft.trim() });
  }

  function fade(change: number) {
    useBar.setState((now) => ({ opacity: Math.min(1, Math.max(FAINTEST, now.opacity + change)) }));
    setFades((count) => count + 1);
  }

  function onKeyDown(event: KeyboardEvent) {
    const buttons = [...bar.current!.querySelectorAll("button")];
    const index = buttons.indexOf(event.target as HTMLButtonElement);
    const agent = buttons[index]?.dataset.agent;
    const focus = (next: number) => () => buttons.at(next % buttons.length)!.focus();
    const actions: Record<string, (() => unknown) | false> = {
      arrowleft: focus(index - 1),
      arrowright: focus(index + 1),
      home: focus(0),
      end: focus(-1),
      "-": () => fade(-OPACITY_STEP),
      "+": () => fade(OPACITY_STEP),
      "=": () => fade(OPACITY_STEP),
      t: agent !== undefined && (() => setDialog({ toolsOf: agent || undefined })),
      enter: agent !== undefined && event.shiftKey && (() => runWorkflow(roles.find(({ id }) => id === agent))),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  useGestures(bar, { onPress: ({ dataset }) => setDialog({ toolsOf: dataset.agent || undefined }), onFade: fade });
  useKeys({ b: () => bar.current!.querySelector<HTMLElement>("[tabindex='0']")!.focus() });
  const current = roles.find(({ id }) => id === chosen);
  // A run of another pack has other roles.
  const isGone = !!chosen && !current && roles.length > 0;
  useEffect(() => void (isGone && changeSeat(project, { agent: undefined })), [isGone]);

  return (
    <>
      <div className="agent-dock">
        <output key={fades} className="agent-opacity">
          {fades > 0 && words.opacity(Math.round(100 * opacity))}
        </output>
        <div
          ref={bar}
          className="agent-bar"
          role="toolbar"
          aria-label={words.agents}
          aria-keyshortcuts="B"
          data-crowded={roles.length > MOST_NAMED}
          style={{ opacity }}
          onKeyDown={onKeyDown}
        >
          {[undefined, ...roles].map((role) => (
            <button
              key={role?.id ?? ""}
              type="button"
              className="agent"
              data-agent={role?.id ?? ""}
              aria-pressed={role === current}
              aria-keyshortcuts="T Shift+Enter"
              tabIndex={role === current ? 0 : -1}
              title={role ? [role.id, role.description].filter(Boolean).join(": ") : words.autoHint}
              onClick={({ detail }) => detail < 2 && switchTo(role?.id)}
              // The first click can move the bar, so the second may land on a neighbour.
              onDoubleClick={() => runWorkflow(roles.find(({ id }) => id === seatIn(project).agent))}
            >
              {role ? <Avatar role={role.id} /> : <Route aria-hidden />}
              <span className="agent-name truncate">{role?.id ?? words.auto}</span>
              {role && <StatusIcon state={stateOfRole(role.id, status, requests, stateOfChat(role.id))} />}
            </button>
          ))}
          <IconButton icon={CircleHelp} label={words.help} tabIndex={-1} onClick={() => setDialog("help")} />
        </div>
      </div>
      {dialog === "help" && <Help onClose={() => setDialog(undefined)} />}
      {typeof dialog === "object" && (
        <RoleTools scope={{ project_name: project, role: dialog.toolsOf }} onClose={() => setDialog(undefined)} />
      )}
    </>
  );
}

function Help({ onClose }: { onClose: () => void }) {
  const words = useWords();
  return (
    <Dialog title={words.help} onClose={onClose}>
      <table className="gestures">
        <thead>
          <tr>
            {words.columns.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {words.gestures.map(([purpose, gesture, keys]) => (
            <tr key={purpose}>
              <td>{purpose}</td>
              <td className="muted">{gesture}</td>
              <td>
                {keys!.split(" ").map((key) => (
                  <Kbd key={key}>{key}</Kbd>
                ))}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Dialog>
  );
}
