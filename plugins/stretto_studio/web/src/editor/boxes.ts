import type { JsonObject } from "../api/operations";
import type { Box, Kind } from "../canvas/boxes";
import { useWords as useCanvasWords } from "../canvas/words";
import type { Draft, Problem } from "./draft";
import { useWords } from "./words";
import {
  canNeed,
  FLOATING,
  type FlowNode,
  handlersOf,
  isCore,
  isObject,
  isWithin,
  listOf,
  type Site,
  sitesOf,
  textsOf,
} from "./workflow";

export const kindOf = (node: FlowNode): Kind =>
  !isCore(node) ? "pattern" : "action" in node ? "tool" : (node.type as Kind);

export const problemsAt = (problems: Problem[] = [], { node, key }: Site) =>
  problems.filter((one) => one.node === node.id && (!one.tree || isWithin(key, one.tree) || isWithin(key, FLOATING)));

export function subtitleOf(node: FlowNode): string {
  const [words, canvasWords] = [useWords.now(), useCanvasWords.now()];
  if (!isCore(node)) return [node.type, textsOf(node.members).join(", ")].filter(Boolean).join(" · ");
  if (node.type === "task") return String((isObject(node.with) && node.with.tool) || (node.role ?? node.action ?? ""));
  if (node.type === "loop") return words.upToRounds(Number(node.maxIterations ?? 0));
  if (node.each) return canvasWords.each(String(node.each));
  const conditions = listOf(node.conditions).filter(isObject);
  return conditions.map(describe).join(", ") || canvasWords.kinds[kindOf(node)];
}

function describe(condition: JsonObject): string {
  const words = useWords.now();
  if (condition.type === "not" && isObject(condition.condition)) return words.negated(describe(condition.condition));
  const choices = condition.type === "any" ? listOf(condition.conditions).filter(isObject) : [];
  return choices.map(describe).join(words.or) || String(condition.artifact ?? condition.name ?? condition.type);
}

export function treesOf({ workflow, tree, problems, saved }: Draft): Box[] {
  const sites = sitesOf(workflow, tree);
  const keyOf = new Map(sites.map((site) => [site.node.id, site.key]));
  const keys = (ids: unknown[]) => ids.flatMap((id) => keyOf.get(id as string) ?? []);
  const boxes = new Map<Site | undefined, Box>();
  const floating: Box = {
    key: FLOATING,
    kind: "floating",
    title: useCanvasWords.now().kinds.floating,
    children: [],
    needs: [],
    jumps: [],
  };
  for (const site of sites) {
    const { key, node, holderKey } = site;
    const [problem] = problemsAt(problems, site);
    const box: Box = {
      key,
      kind: kindOf(node),
      title: String(node.name ?? node.id),
      subtitle: key === tree && node.type === "sequence" ? undefined : subtitleOf(node),
      children: [],
      branch: holderKey === "pass" || holderKey === "fail" ? holderKey : undefined,
      needs: keys(textsOf(node.needs)),
      jumps: keys(handlersOf(node).map((handler) => handler.goto)),
      note: problem && { text: problem.cause, tone: problem.isFault ? "danger" : "running" },
      isConnectable: saved.editable && canNeed(site),
    };
    boxes.set(site, box);
    (boxes.get(site.parent) ?? (isWithin(key, FLOATING) ? floating : undefined))?.children.push(box);
  }
  return [boxes.get(sites[0])!, ...(floating.children.length ? [floating] : [])];
}
