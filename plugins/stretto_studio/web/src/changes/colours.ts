/** Syntax colours, from highlight.js. It is loaded once a diff is on the screen. */
import type { createLowlight } from "lowlight";
import { create } from "zustand";
import type { Line } from "./patch";

type Highlighter = ReturnType<typeof createLowlight>;
type Part = ReturnType<Highlighter["highlight"]>["children"][number];

export interface Token {
  text: string;
  className?: string;
}

/** More than this at once would stall the page. */
const MOST_CHARACTERS = 150_000;
const ALIASES: Record<string, string> = { ets: "ts", pyi: "py", vue: "xml", svelte: "xml", cfg: "ini" };

export const useHighlighter = create<Highlighter | null>(() => null);

export function loadHighlighter(): void {
  // Without it the code is only plain.
  if (!useHighlighter.getState())
    import("./grammars").then(({ highlighter }) => useHighlighter.setState(highlighter, true), console.warn);
}

export const isSmall = (lines: Line[]) => lines.reduce((sum, { text }) => sum + text.length, 0) <= MOST_CHARACTERS;

/** Each side is read as one text, since a string or a comment may span lines. */
export function colour(highlighter: Highlighter | null, path: string, lines: Line[]): Map<Line, Token[]> {
  const tokens = new Map<Line, Token[]>();
  const ending = path.split(/[./]/).at(-1)!.toLowerCase();
  const language = Object.hasOwn(ALIASES, ending) ? ALIASES[ending]! : ending;
  if (!highlighter?.registered(language) || !isSmall(lines)) return tokens;
  for (const other of lines.some(({ kind }) => kind === "removed") ? ["added", "removed"] : ["removed"]) {
    const side = lines.filter(({ kind }) => kind !== other);
    const rows: Token[][] = [[]];
    const walk = (part: Part, className?: string) => {
      if (part.type === "element")
        for (const child of part.children) walk(child, (part.properties.className as string[]).join(" "));
      if (part.type !== "text") return;
      part.value.split("\n").forEach((text, at) => {
        if (at) rows.push([]);
        rows.at(-1)!.push({ text, className });
      });
    };
    for (const part of highlighter.highlight(language, side.map(({ text }) => text).join("\n")).children) walk(part);
    // What is shown is the line itself, whatever a grammar made of it.
    side.forEach((line, at) => rows[at]?.map(({ text }) => text).join("") === line.text && tokens.set(line, rows[at]));
  }
  return tokens;
}

/** The same tokens, with the words marked in which the line differs from its partner. */
export function markEdit({ text, partner }: Line, tokens: Token[]): Token[] {
  if (!partner) return tokens;
  const shorter = Math.min(text.length, partner.text.length);
  const isInWord = (at: number) => /[\w\ud800-\udfff]/.test(text[at] ?? "");
  let [head, tail] = [0, 0];
  while (head < shorter && text[head] === partner.text[head]) head++;
  while (head + tail < shorter && text.at(-1 - tail) === partner.text.at(-1 - tail)) tail++;
  let end = text.length - tail;
  while (isInWord(head - 1) && isInWord(head)) head--;
  while (isInWord(end - 1) && isInWord(end)) end++;
  if (end - head > 0.7 * text.trim().length) return tokens;
  let offset = 0;
  return tokens.flatMap(({ text, className }) => {
    const [from, to] = [Math.max(0, head - offset), Math.max(0, end - offset)];
    offset += text.length;
    return [
      { text: text.slice(0, from), className },
      { text: text.slice(from, to), className: `${className ?? ""} edit` },
      { text: text.slice(to), className },
    ].filter((token) => token.text);
  });
}
