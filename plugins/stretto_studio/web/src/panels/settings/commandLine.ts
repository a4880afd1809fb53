const WORD = /(?:[^\s'"]+|'[^']*'|"(?:[^"\\]|\\[^])*")+/g;
const QUOTED = /'([^']*)'|"((?:[^"\\]|\\[^])*)"/g;

/** A line's words. Outside double quotes a backslash escapes nothing, as Windows' paths need. */
export function wordsOf(line: string): string[] | "unclosed" | "needsShell" {
  const words = line.match(WORD) ?? ([] as string[]);
  if (line.replace(WORD, "").trim()) return "unclosed";
  if (words.some((word) => /[|&;<>]/.test(word.replace(QUOTED, ""))) || /^\w+=/.test(words[0] ?? ""))
    return "needsShell";
  return words.map((word) => word.replace(QUOTED, (_, single, double) => single ?? double.replace(/\\(["\\])/g, "$1")));
}

export const lineOf = (words: string[]) =>
  words.map((word) => (/^[^\s'"|&;<>]+$/.test(word) ? word : `"${word.replace(/["\\]/g, "\\$&")}"`)).join(" ");
