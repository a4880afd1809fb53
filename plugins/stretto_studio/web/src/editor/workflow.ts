/** Edits of a workflow's tree. They change the workflow that they are given, which is a copy of the draft's. */
import type { Json, JsonObject } from "../api/operations";

export type FlowNode = JsonObject & { type: string; id: string };
export type Tree = "root" | "patchRoot";

/** A node and where it is held. Its key is its path, since the ids of a draft need not be unique. */
export interface Site {
  key: string;
  node: FlowNode;
  holder: JsonObject | Json[];
  holderKey: string | number;
  parent?: Site;
}

/** `key` is a node's, or FLOATING. */
export interface Destination {
  key: string;
  where: "before" | "after" | "inside" | "pass" | "fail";
}

export const FLOATING = "floatingNodes";
const CORE_TYPES = ["task", "sequence", "parallel", "gate", "loop"];

export const isObject = (value: Json | undefined): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const isNode = (value: Json | undefined): value is FlowNode => isObject(value) && typeof value.type === "string";
export const isCore = (node: FlowNode) => CORE_TYPES.includes(node.type);
export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const textsOf = (value: Json | undefined) => listOf(value).filter((item) => typeof item === "string");
export const holdsNodes = (node: FlowNode) => ["sequence", "parallel", "loop"].includes(node.type);
export const treeOf = (key: string): Tree => (key.startsWith("patchRoot") ? "patchRoot" : "root");
export const isWithin = (key: string, outer: string) => `${key}/`.startsWith(`${outer}/`);
const siblingsOf = (sites: Site[], site: Site) =>
  sites.filter((other) => other.holder === site.holder && other.node !== site.node);
export const canNeed = (site: Site) => site.parent?.node.type === "parallel" && Array.isArray(site.holder);

/** Every node of a tree, each before those inside it. A plugin's node is not looked into. */
export function sitesOf(workflow: JsonObject, tree: Tree): Site[] {
  const sites: Site[] = [];
  function visit(holder: Site["holder"], holderKey: string | number, key: string, parent?: Site) {
    const node = (holder as JsonObject)[holderKey];
    if (Array.isArray(node)) return node.forEach((_, index) => visit(node, index, `${key}/${index}`, parent));
    if (!isNode(node)) return;
    const site = { key, node, holder, holderKey, parent };
    sites.push(site);
    if (isCore(node))
      for (const inner of ["children", "body", "pass", "fail"]) visit(node, inner, `${key}/${inner}`, site);
  }
  for (const top of tree === "root" ? [tree, FLOATING] : [tree]) visit(workflow, top, top);
  return sites;
}

const allSites = (workflow: JsonObject) => [...sitesOf(workflow, "root"), ...sitesOf(workflow, "patchRoot")];
export const siteAt = (workflow: JsonObject, key: string | undefined) =>
  allSites(workflow).find((site) => site.key === key);
export const siteOf = (workflow: JsonObject, node: FlowNode | undefined) =>
  allSites(workflow).find((site) => site.node === node);

export function freshId(workflow: JsonObject, stem: string): string {
  const taken = new Set(allSites(workflow).map((site) => site.node.id));
  let number = 1;
  while (taken.has(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}

export function set(object: JsonObject, key: string, value: Json | undefined): void {
  if (value === undefined || (Array.isArray(value) && !value.length)) delete object[key];
  else object[key] = value;
}

export function insert(workflow: JsonObject, node: FlowNode, { key, where }: Destination): void {
  if (key === FLOATING) return void (workflow[FLOATING] = [...listOf(workflow[FLOATING]), node]);
  const { node: target, holder, holderKey } = siteAt(workflow, key)!;
  if (where === "pass" || where === "fail") target[where] = node;
  else if (where === "inside") {
    if (target.type !== "loop" && !("each" in target)) target.children = [...listOf(target.children), node];
    else if (!isNode(target.body)) target.body = node;
    else
      insert(workflow, node, {
        key: `${key}/body`,
        where: target.body.type === "sequence" && !target.body.each ? "inside" : "after",
      });
  } else if (Array.isArray(holder)) holder.splice(Number(holderKey) + Number(where === "after"), 0, node);
  else {
    // This place holds one node, so the two become a sequence.
    holder[holderKey] = {
      type: "sequence",
      id: freshId({ ...workflow, [FLOATING]: [...listOf(workflow[FLOATING]), node] }, "steps"),
      children: where === "after" ? [target, node] : [node, target],
    };
  }
}

function forgetNeeds(workflow: JsonObject, site: Site): void {
  delete site.node.needs;
  if (canNeed(site))
    for (const sibling of siblingsOf(allSites(workflow), site)) setNeed(sibling.node, site.node.id, false);
}

function detach(workflow: JsonObject, { holder, holderKey }: Site): void {
  if (Array.isArray(holder)) holder.splice(Number(holderKey), 1);
  else if (holderKey === "root") holder.root = { type: "sequence", id: "main", children: [] };
  else delete holder[holderKey];
  if (holder === workflow[FLOATING]) set(workflow, FLOATING, holder);
}

export function remove(workflow: JsonObject, key: string): void {
  const site = siteAt(workflow, key)!;
  forgetNeeds(workflow, site);
  detach(workflow, site);
}

export function move(workflow: JsonObject, key: string, to: Destination): FlowNode {
  const site = siteAt(workflow, key)!;
  const target = siteAt(workflow, to.key);
  if (target?.holder !== site.holder || !["before", "after"].includes(to.where)) forgetNeeds(workflow, site);
  detach(workflow, site);
  insert(workflow, site.node, { ...to, key: siteOf(workflow, target?.node)?.key ?? FLOATING });
  return site.node;
}

/** The siblings that it could wait for: not those that wait for it, however far round. */
export function awaitable(sites: Site[], site: Site): string[] {
  const [siblings, waiting] = [siblingsOf(sites, site).map(({ node }) => node), new Set([site.node.id])];
  for (const id of waiting) for (const one of siblings) if (textsOf(one.needs).includes(id)) waiting.add(one.id);
  return siblings.map(({ id }) => id).filter((id) => !waiting.has(id));
}

/** The artifact that was last written before the node, or inside it if it is a loop. */
export function lastWritten(workflow: JsonObject, { key, node }: Site): string | undefined {
  const sites = sitesOf(workflow, treeOf(key));
  const end = sites.findLastIndex((other) => (node.type === "loop" ? isWithin(other.key, key) : other.key === key));
  return sites
    .slice(0, end + 1)
    .flatMap((other) => textsOf(other.node.outputs))
    .at(-1);
}

const NEVER_ROLES = ["id", "type", "name", "description", "needs", "inputArtifacts", "outputs", "artifact", "brief"];

/** Renames a role wherever the workflow names it, and says whether it does. */
export function renameRole(value: Json | undefined, from: string, to: string): boolean {
  if (Array.isArray(value)) return value.map((inner) => renameRole(inner, from, to)).includes(true);
  if (!isObject(value)) return false;
  // A pattern has keys of its own for its members.
  const isPattern = typeof value.type === "string" && "id" in value && !CORE_TYPES.includes(value.type);
  const found = Object.entries(value).map(([key, inner]) => {
    const namesRoles = ["role", "coordinator"].includes(key) || (isPattern && !NEVER_ROLES.includes(key));
    const isNamed = namesRoles && (Array.isArray(inner) ? inner.includes(from) : inner === from);
    if (isNamed) value[key] = Array.isArray(inner) ? inner.map((one) => (one === from ? to : one)) : to;
    return (!["with", "params", "conditions", "until"].includes(key) && renameRole(value[key], from, to)) || isNamed;
  });
  return found.includes(true);
}

export function setNeed(node: FlowNode, need: string, isNeeded: boolean): void {
  const needs = textsOf(node.needs);
  if (needs.includes(need) !== isNeeded)
    set(node, "needs", isNeeded ? [...needs, need] : needs.filter((id) => id !== need));
}

export const handlersOf = (node: FlowNode) =>
  [node.onFailed, node.fail, node.sendBack].filter((one): one is JsonObject => isObject(one) && !isNode(one));

/** Renames a node, and whatever refers to it. */
export function rename(workflow: JsonObject, key: string, id: string): void {
  const { node } = siteAt(workflow, key)!;
  const swap = (name: Json) => (name === node.id ? id : name);
  // Floating tasks serve both trees.
  for (const other of isWithin(key, FLOATING) ? allSites(workflow) : sitesOf(workflow, treeOf(key))) {
    if (Array.isArray(other.node.needs)) other.node.needs = other.node.needs.map(swap);
    for (const handler of handlersOf(other.node)) {
      for (const field of ["goto", "onExhausted"]) if (handler[field] === node.id) handler[field] = id;
    }
  }
  node.id = id;
}

/** Where the keyboard takes a node: past a sibling, out of what holds it, or into a neighbour. */
export function stepFrom(
  workflow: JsonObject,
  key: string,
  step: "earlier" | "later" | "out" | "in",
): Destination | undefined {
  const site = siteAt(workflow, key);
  if (!site) return undefined;
  if (step === "out") {
    if (site.parent?.parent) return { key: site.parent.key, where: "after" };
    return isWithin(key, FLOATING)
      ? { key: "root", where: holdsNodes(workflow.root as FlowNode) ? "inside" : "after" }
      : undefined;
  }
  const siblings = Array.isArray(site.holder) ? siblingsOf(allSites(workflow), site) : [];
  const [earlier, later] = [-1, 1].map((by) =>
    siblings.find((other) => other.holderKey === Number(site.holderKey) + by),
  );
  if (step === "earlier") return earlier && { key: earlier.key, where: "before" };
  if (step === "later") return later && { key: later.key, where: "after" };
  for (const { key, node } of [earlier ?? [], later ?? []].flat()) {
    const where = holdsNodes(node)
      ? "inside"
      : node.type === "gate" && (["pass", "fail"] as const).find((branch) => !node[branch]);
    if (where) return { key, where };
  }
  return undefined;
}
