/** Reads the engine's diff into files and numbered lines. */
import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import type { Result } from "../api/operations";

export interface Line {
  kind: "same" | "added" | "removed";
  text: string;
  /** Its numbers before and after. On the side that lacks it, that of the line which follows. */
  old: number;
  new: number;
  lacksNewline?: boolean;
  /** The line that it replaces, or that replaces it. */
  partner?: Line;
}

export interface ChangedFile {
  /** The path, unless a file became a link: that is shown as two. */
  key: string;
  path: string;
  was?: string;
  status: "added" | "deleted" | "renamed" | "modified";
  oldMode?: string;
  newMode?: string;
  unseen?: "binary" | "notKept";
  added: number;
  removed: number;
  hunks: Line[][];
}

/** In the order of a file tree: folders first. */
export function readFiles({ content = "", notKept = [] }: Result<"code_diff">): ChangedFile[] {
  const shown = parsePatch(content).filter((part) => part.isGit);
  const named = notKept.map(({ path, status }) => ({
    path,
    status,
    unseen: "notKept",
    added: 0,
    removed: 0,
    hunks: [],
  }));
  const files = [...shown.map(readFile), ...(named as Omit<ChangedFile, "key">[])];
  const order = (path: string) => path.replace(/([^/]*)\//g, "\0$1\0");
  files.sort((a, b) => Number(order(a.path) > order(b.path)) - Number(order(a.path) < order(b.path)));
  return files.map((file, at) => ({ ...file, key: files[at - 1]?.path === file.path ? `${file.path}/` : file.path }));
}

function readFile(part: StructuredPatch): Omit<ChangedFile, "key"> {
  const [before, after] = [part.oldFileName!.slice("a/".length), part.newFileName!.slice("b/".length)];
  const hunks = part.hunks.map(readHunk);
  const count = (kind: Line["kind"]) => hunks.flat().filter((line) => line.kind === kind).length;
  return {
    path: part.isDelete ? before : after,
    was: part.isRename ? before : undefined,
    status: part.isCreate ? "added" : part.isDelete ? "deleted" : part.isRename ? "renamed" : "modified",
    oldMode: part.oldMode,
    newMode: part.newMode,
    unseen: part.isBinary ? "binary" : undefined,
    added: count("added"),
    removed: count("removed"),
    hunks,
  };
}

function readHunk(hunk: StructuredPatchHunk): Line[] {
  const lines: Line[] = [];
  let [before, after] = [hunk.oldStart, hunk.newStart];
  let unpaired: Line[] = [];
  for (const row of hunk.lines) {
    if (row[0] === "\\") {
      lines.at(-1)!.lacksNewline = true;
      continue;
    }
    const kind = row[0] === "+" ? "added" : row[0] === "-" ? "removed" : "same";
    const line: Line = { kind, text: row.slice(1), old: before, new: after };
    if (kind !== "added") before++;
    if (kind !== "removed") after++;
    if (kind === "removed") unpaired.push(line);
    else if (kind === "same") unpaired = [];
    else if ((line.partner = unpaired.shift())) line.partner.partner = line;
    lines.push(line);
  }
  return lines;
}

/** The unchanged lines before each hunk and after the last. Null unless `text` is the file that the hunks describe. */
export function linesBetween({ hunks }: ChangedFile, text: string): Line[][] | null {
  const rows = text.replace(/\n$/, "").split("\n");
  if (hunks.flat().some((line) => line.kind !== "removed" && rows[line.new - 1] !== line.text)) return null;
  return [...hunks, undefined].map((hunk, at) => {
    const start = endOf(hunks[at - 1]);
    return rows
      .slice(start.new - 1, hunk && hunk[0]!.new - 1)
      .map((text, offset) => ({ kind: "same", text, old: start.old + offset, new: start.new + offset }));
  });
}

/** The numbers of the line after a hunk. */
export function endOf(hunk?: Line[]) {
  const last = hunk?.at(-1);
  if (!last) return { old: 1, new: 1 };
  return { old: last.old + Number(last.kind !== "added"), new: last.new + Number(last.kind !== "removed") };
}

/** A row has one line, or side by side the old and the new. */
export function rowsOf(lines: Line[], isSplit: boolean): (Line | undefined)[][] {
  if (!isSplit) return lines.map((line) => [line]);
  return lines.flatMap((line) => {
    if (line.kind === "added") return line.partner ? [] : [[undefined, line]];
    return [[line, line.kind === "same" ? line : line.partner]];
  });
}
