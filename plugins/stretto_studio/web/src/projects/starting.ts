import { create } from "zustand";
import { call } from "../api/client";
import type { JsonObject } from "../api/operations";
import { changeSeat, seatIn } from "../panels/conversation/chat";
import { type Choice, drive } from "../run/driving";
import { go } from "../store";
import { attempt, toast } from "../ui";

export interface StartRequest {
  kind: "iteration" | "patch";
  workflow?: string;
  request?: string;
  issueId?: string;
  params?: JsonObject;
  /** Abandon the iteration that is open. */
  force?: boolean;
  /** On a new branch, in a folder of its own. */
  worktree?: boolean;
}

export const useStartDialog = create<{ asked?: StartRequest }>(() => ({}));

/** Opens the dialog that starts a run in the project in view. */
export const askToStart = (asked: StartRequest) => useStartDialog.setState({ asked });

/** Starts a run, drives it unless no agent is chosen, and shows it. */
export async function startRun(project: string, asked: StartRequest, choice: Choice): Promise<void> {
  const { kind, workflow, request = "", issueId, force, worktree, params } = asked;
  const common = { project_name: project, workflow, worktree, params };
  const { context, warnings = [] } = await (kind === "patch"
    ? call("patch_start", { ...common, description: request, issue_id: issueId })
    : call("iteration_start", { ...common, request, force }));
  if (seatIn(project).draft.trim() === request.trim()) changeSeat(project, { draft: "" });
  go({ view: "canvas", project, context: worktree ? context : undefined, item: undefined, at: undefined });
  for (const warning of warnings) toast(warning, "waiting");
  // The run has started, so a refusal must not leave the dialog offering to start it again.
  await attempt(drive({ project_name: project, context }, choice));
}
