import { diffLines, diffWordsWithSpace } from "diff";
import { UnfoldVertical } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { Notice } from "../../ui";
import { useWords } from "./words";

const CONTEXT_LINES = 3;
const PATIENCE_MS = 1500;
const LONGEST_MARKED_LINE = 1000;
const MOST_MARKED_LINES = 30;
const MOST_LINES = 20_000;

interface Block {
  sign: "+" | "-" | " ";
  first: number;
  lines: ReactNode[];
}

const linesOf = (text: string) => text.replace(/\r?\n$/, "").split(/\r?\n/);

function blocksOf(before: string, after: string): Block[] | undefined {
  const options = { timeout: PATIENCE_MS, stripTrailingCr: true, ignoreNewlineAtEof: true };
  const next = { before: 1, after: 1 };
  const blocks = diffLines(before, after, options)?.map(({ added, removed, value }): Block => {
    const [lines, first] = [linesOf(value), removed ? next.before : next.after];
    if (!added) next.before += lines.length;
    if (!removed) next.after += lines.length;
    return { sign: added ? "+" : removed ? "-" : " ", first, lines };
  });
  blocks?.forEach(
    (block, index) => block.sign === "+" && blocks[index - 1]?.sign === "-" && markWords(blocks[index - 1]!, block),
  );
  const changed = blocks?.reduce((sum, { sign, lines }) => sum + (sign === " " ? 0 : lines.length), 0) ?? 0;
  return changed > MOST_LINES ? undefined : blocks;
}

/** Marks what changed within lines that were edited rather than replaced. */
function markWords(removed: Block, added: Block) {
  for (let index = 0; index < Math.min(removed.lines.length, added.lines.length, MOST_MARKED_LINES); index++) {
    const [before, after] = [removed.lines[index] as string, added.lines[index] as string];
    if (before.length + after.length > LONGEST_MARKED_LINE) continue;
    const parts = diffWordsWithSpace(before, after);
    const kept = parts.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.value.length), 0);
    if (kept < Math.min(before.length, after.length) / 2) continue;
    const side = (own: "added" | "removed", other: typeof own) =>
      parts.map((part, key) => (part[other] ? null : part[own] ? <mark key={key}>{part.value}</mark> : part.value));
    [removed.lines[index], added.lines[index]] = [side("removed", "added"), side("added", "removed")];
  }
}

export function Diff({ before, after }: { before: string; after: string }) {
  const words = useWords();
  const blocks = useMemo(() => blocksOf(before, after), [before, after]);
  if (!blocks) return <Notice tone="neutral">{words.tooDifferent}</Notice>;
  if (blocks.every(({ sign }) => sign === " ")) return <Notice tone="neutral">{words.same}</Notice>;
  return (
    <div className="diff">
      {blocks.map((block, index) =>
        block.sign === " " ? (
          <Unchanged
            key={index}
            block={block}
            head={index ? CONTEXT_LINES : 0}
            tail={index < blocks.length - 1 ? CONTEXT_LINES : 0}
          />
        ) : (
          <Lines key={index} {...block} />
        ),
      )}
    </div>
  );
}

function Unchanged({ block, head, tail }: { block: Block; head: number; tail: number }) {
  const words = useWords();
  const [isOpen, setOpen] = useState(false);
  const hidden = block.lines.length - head - tail;
  if (isOpen || hidden < 2) return <Lines {...block} />;
  return (
    <>
      <Lines {...block} lines={block.lines.slice(0, head)} />
      <button type="button" className="diff-gap" onClick={() => setOpen(true)}>
        <UnfoldVertical aria-hidden />
        {words.unchanged(hidden)}
      </button>
      <Lines sign=" " first={block.first + head + hidden} lines={block.lines.slice(head + hidden)} />
    </>
  );
}

function Lines({ sign, first, lines }: Block) {
  const Line = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
  return lines.map((line, index) => (
    <Line key={index} className="diff-line" data-number={first + index} data-sign={sign}>
      <span>{line}</span>
    </Line>
  ));
}

/** Text that may hold a unified diff, as checks give it. */
export function Patch({ text }: { text: string }) {
  const lines = linesOf(text);
  if (lines.length > MOST_LINES || !/^@@ /m.test(text)) return <pre className="source">{text}</pre>;
  const firstHunk = lines.findIndex((line) => line.startsWith("@@ "));
  return (
    <div className="diff">
      {lines.map((line, index) => {
        const sign = index < firstHunk || /^(\+\+\+ |--- )/.test(line) ? "" : line[0];
        const Line = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
        return (
          <Line key={index} className={`patch-line${line.startsWith("diff --git ") ? " patch-file" : ""}`}>
            {line || " "}
          </Line>
        );
      })}
    </div>
  );
}
