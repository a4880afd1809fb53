import { create } from "zustand";
import { call } from "../api/client";
import type { JsonObject, Result } from "../api/operations";
import { refresh } from "../api/queries";
import { usePlace } from "../store";
import { type Schema, useSlips } from "../ui";
import { artifactsOf } from "./schemas";
import { type FlowNode, siteAt, siteOf, sitesOf, type Tree, treeOf } from "./workflow";

type OpenPack = Result<"pack_open">;

export interface Problem {
  text: string;
  /** Without the file and the node, for where the place is plain. */
  cause: string;
  isFault: boolean;
  node: string | null;
  tree?: string;
}

/** The format, and the installed actions and conditions with their keys: null for any. */
export interface Vocabulary {
  schema: Schema;
  actions: Record<string, string[] | null>;
  conditions: Record<string, string[] | null>;
}

interface Step {
  workflow: JsonObject;
  selected?: string;
  tree: Tree;
}

export interface Draft extends Step {
  saved: OpenPack;
  past: Step[];
  future: Step[];
  /** What the last edit changed. Further edits of the same are undone with it. */
  lastField?: string;
  problems?: Problem[];
  /** What a pack that extends another amounted to, with all its roles, when it last loaded. */
  composed?: { workflow: JsonObject; roles: string[] };
}

/** The draft as it is drawn. An inherited tree is changed through `changes`, so it cannot be edited in place. */
export function shown(draft: Draft): Draft {
  const { workflow, tree, composed, saved } = draft;
  if (!workflow.extends || workflow[tree]) return draft;
  return { ...draft, workflow: composed?.workflow ?? {}, saved: { ...saved, editable: false } };
}

const inherited = ({ workflow, composed }: Draft) => (workflow.extends ? composed : undefined);
export const hasTree = (draft: Draft, tree: Tree) => !!(draft.workflow[tree] ?? inherited(draft)?.workflow[tree]);
export const rolesOf = (draft: Draft) => [
  ...new Set([...Object.keys(draft.saved.roles), ...(inherited(draft)?.roles ?? [])]),
];
export const allArtifactsOf = (draft: Draft) => [
  ...new Set([...artifactsOf(inherited(draft)?.workflow ?? {}), ...artifactsOf(draft.workflow)]),
];

const MOST_STEPS = 200;

/** By pack. A draft lasts while the page does, wherever the person goes. */
const useDrafts = create<{ drafts: ReadonlyMap<string, Draft> }>(() => ({ drafts: new Map() }));

const draftOf = (pack = usePlace.getState().pack!) => useDrafts.getState().drafts.get(pack);
const stepOf = ({ workflow, selected, tree }: Step): Step => ({ workflow, selected, tree });

function update(change: Partial<Draft>, pack = usePlace.getState().pack!): void {
  useDrafts.setState(({ drafts }) => ({ drafts: new Map(drafts).set(pack, { ...draftOf(pack)!, ...change }) }));
}

export function useDraft(): Draft | undefined {
  const pack = usePlace((place) => place.pack);
  return useDrafts(({ drafts }) => drafts.get(pack!));
}

export const isUnsaved = ({ workflow, saved }: Draft) =>
  workflow !== saved.workflow && JSON.stringify(workflow) !== JSON.stringify(saved.workflow);

/** The fields whose text could not be read, each with its node's key if it is a node's. */
export function slipsOf({ workflow, saved }: Draft, slips = useSlips.getState()) {
  const ours = Object.values(slips).filter(({ place }) => place[0] === saved.pack);
  const sites = ours.length ? [...sitesOf(workflow, "root"), ...sitesOf(workflow, "patchRoot")] : [];
  return ours.flatMap(({ place: [, id], label }) => {
    const key = sites.find(({ node }) => node.id === id)?.key;
    return key || !id ? [{ key, label }] : [];
  });
}

addEventListener("beforeunload", (event) => {
  if ([...useDrafts.getState().drafts.values()].some((draft) => isUnsaved(draft) || slipsOf(draft).length))
    event.preventDefault();
});

export function forgetDraft(pack: string): void {
  useDrafts.setState(({ drafts }) => ({ drafts: new Map([...drafts].filter(([name]) => name !== pack)) }));
}

/** Takes what is on disk, unless that would drop edits. With `overEdits` it does, as a step that can be undone. */
export async function load(pack: string, overEdits = false): Promise<void> {
  const saved = await call("pack_open", { pack, project_name: usePlace.getState().project });
  const draft = draftOf(pack);
  if (
    draft &&
    !overEdits &&
    (isUnsaved(draft) || (saved.version === draft.saved.version && saved.file === draft.saved.file))
  )
    return;
  const past = draft && overEdits ? [...draft.past, stepOf(draft)] : [];
  update(
    { saved, workflow: saved.workflow, selected: undefined, tree: "root", past, future: [], lastField: undefined },
    pack,
  );
}

/** `change` edits a copy of the workflow, and may return the node to select. */
export function edit(change: (workflow: JsonObject) => FlowNode | void, field?: string): void {
  const draft = draftOf()!;
  if (!draft.saved.editable) return;
  const workflow = structuredClone(draft.workflow);
  const before = siteAt(workflow, draft.selected)?.node;
  const selected = siteOf(workflow, change(workflow) ?? before)?.key;
  if (JSON.stringify(workflow) === JSON.stringify(draft.workflow)) return;
  const past = field && field === draft.lastField ? draft.past : [...draft.past, stepOf(draft)].slice(-MOST_STEPS);
  const tree = selected ? treeOf(selected) : hasTree({ ...draft, workflow }, draft.tree) ? draft.tree : "root";
  update({ workflow, selected, tree, past, future: [], lastField: field });
}

export const select = (selected: string | undefined, tree = selected ? treeOf(selected) : draftOf()!.tree) =>
  update({ selected, tree, lastField: undefined });

export function undo(): void {
  const draft = draftOf()!;
  if (draft.past.length)
    update({
      ...draft.past.at(-1),
      past: draft.past.slice(0, -1),
      future: [stepOf(draft), ...draft.future],
      lastField: undefined,
    });
}

export function redo(): void {
  const draft = draftOf()!;
  if (draft.future.length)
    update({
      ...draft.future[0],
      past: [...draft.past, stepOf(draft)],
      future: draft.future.slice(1),
      lastField: undefined,
    });
}

let lastSave: Promise<unknown> = Promise.resolve();

/**
 * Saves the workflow or, if they are given, only these roles and the workflow that goes with them.
 * Saves take turns, since each needs the last one's version.
 */
export function save(roles?: Record<string, string | null>, matching?: JsonObject): Promise<void> {
  const pack = usePlace.getState().pack!;
  const saving = lastSave.then(async () => {
    const { saved, workflow } = draftOf(pack)!;
    const now = await call("pack_save", {
      pack,
      project_name: saved.project,
      version: saved.version,
      ...(roles ? { roles, workflow: matching } : { workflow }),
    });
    update(
      { saved: { ...now, workflow: matching ?? (roles ? saved.workflow : workflow) }, lastField: undefined },
      pack,
    );
    // The earlier steps name a role that is gone.
    if (matching) update({ workflow: matching, past: [], future: [] }, pack);
    refresh();
  });
  lastSave = saving.catch(() => {});
  return saving;
}

export async function check({ saved, workflow }: Draft, signal: AbortSignal): Promise<void> {
  const folder = saved.file.replace(/[\\/][^\\/]*$/, "");
  const report = await call("pack_check", { pack: folder, workflow }, signal);
  const { faults, faultNodes, faultCauses, findings, composed, roles } = report;
  const problems: Problem[] = [
    ...faults.map((text, index) => ({
      text,
      cause: faultCauses[index]!,
      isFault: true,
      node: faultNodes[index] ?? null,
    })),
    ...findings.map(({ message, severity, node, tree }) => ({
      text: message,
      cause: message,
      isFault: severity === "fault",
      node,
      tree,
    })),
  ];
  update({ problems, ...(composed && { composed: { workflow: composed, roles } }) }, saved.pack);
}
