import { ChevronRight, UnfoldVertical } from "lucide-react";
import { Fragment, memo, useCallback, useEffect, useMemo, useState } from "react";
import { call } from "../api/client";
import type { Args } from "../api/operations";
import { attempt, Count, toast } from "../ui";
import { colour, isSmall, useHighlighter } from "./colours";
import { commentOn, isWritten, useDraft } from "./comments";
import { useNear } from "./near";
import { type ChangedFile, endOf, type Line, linesBetween, rowsOf } from "./patch";
import { ROW_HEIGHT, Rows, Visible } from "./Rows";
import { useWords } from "./words";

const ROWS_AT_ONCE = 60;
/** The unchanged lines that git shows around a change. Fewer after the last one mean that the file ends there. */
const CONTEXT = 3;
const MODES: Record<string, "executable" | "link"> = { "100755": "executable", "120000": "link" };

interface Props {
  file: ChangedFile;
  /** The key of the run's draft. */
  run: string;
  /** What the diff was asked with. */
  query: Args<"code_diff">;
  /** It goes up to the folder as it is now, which is slow to read. */
  isLive: boolean;
  /** The revision that takes comments, if this is it. */
  revision?: number;
  isSplit: boolean;
  atOnce: boolean;
}

export const Size = ({ added, removed }: { added: number; removed: number }) => (
  <span className="change-size">
    {added > 0 && <span data-tone="success">+{added}</span>}
    {removed > 0 && <span data-tone="danger">−{removed}</span>}
  </span>
);

export const FileDiff = memo((props: Props) => {
  const words = useWords();
  const { file, isSplit } = props;
  const [ref, isNear] = useNear<HTMLElement>(props.atOnce);
  const [isOpen, setOpen] = useState(true);
  const mode = MODES[file.newMode ?? ""] ?? (file.newMode && file.oldMode ? "notExecutable" : undefined);
  const rows =
    file.hunks.reduce((sum, hunk) => sum + hunk.length + 1, 0) - (isSplit ? Math.min(file.added, file.removed) : 0);
  return (
    <section ref={ref} className="changed-file" data-key={file.key} tabIndex={-1}>
      <h3>
        <button className="row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isNear && <ChevronRight aria-hidden />}
          <span className="grow mono">
            <Visible>{file.was ? `${file.was} → ${file.path}` : file.path}</Visible>
          </span>
          {isNear && <CommentCount run={props.run} path={file.path} />}
          {file.status !== "modified" && <span className="tag">{words.statuses[file.status]}</span>}
          {mode && <span className="tag">{words.modes[mode]}</span>}
          <Size {...file} />
        </button>
      </h3>
      {isOpen &&
        (!file.hunks.length ? (
          <p className="change-note" data-tone={file.unseen ? "running" : "neutral"}>
            {words.noLines[file.unseen ?? (file.status === "added" || file.status === "deleted" ? "empty" : "same")]}
          </p>
        ) : isNear ? (
          <Hunks {...props} />
        ) : (
          <div style={{ height: rows * ROW_HEIGHT }} />
        ))}
    </section>
  );
});

const CommentCount = ({ run, path }: { run: string; path: string }) => (
  <Count tone="waiting" value={useDraft(run).comments.filter((one) => one.path === path && isWritten(one)).length} />
);

function Hunks({ file, run, query, isLive, revision, isSplit, atOnce }: Props) {
  const words = useWords();
  const { path, hunks } = file;
  const isWhole = file.status === "added" || file.status === "deleted";
  const [text, setText] = useState<string>();
  const [opened, setOpened] = useState<number[]>([]);
  const between = useMemo(() => (text === undefined ? null : linesBetween(file, text)), [file, text]);
  const read = async (signal?: AbortSignal) =>
    (await call("code_diff", { ...query, format: "file", path }, signal)).content!;
  const hidden = (at: number) => (hunks[at] ? hunks[at][0]!.new - endOf(hunks[at - 1]).new : between?.[at]!.length);
  const hasMore = (at: number) =>
    !isWhole &&
    (hidden(at) ??
      Number(
        hunks
          .at(-1)!
          .slice(-CONTEXT)
          .every(({ kind }) => kind === "same"),
      )) > 0;
  const hasGaps = [...hunks.keys(), hunks.length].some(hasMore);

  // A hunk may begin inside a string, which only the whole file shows. One that is merely scrolled past is not read.
  useEffect(() => {
    if (isLive || !hasGaps) return;
    const stop = new AbortController();
    const timer = setTimeout(() => read(stop.signal).then(setText, () => {}), 150);
    return () => (clearTimeout(timer), stop.abort());
  }, [file]);

  async function open(at: number) {
    const found = between ? text : await attempt(read());
    if (found === undefined) return;
    if (!linesBetween(file, found)) return toast(words.changedSince, "waiting");
    setText(found);
    setOpened((before) => [...before, at]);
  }

  const highlighter = useHighlighter();
  const tokens = useMemo(() => {
    const lines = hunks.flatMap((hunk, at) => [...(between?.[at] ?? []), ...hunk]).concat(between?.at(-1) ?? []);
    return (between || !hasGaps) && isSmall(lines) ? colour(highlighter, path, lines) : undefined;
  }, [highlighter, file, between]);
  const isCrlf = useMemo(() => hunks.flat().every((line) => line.lacksNewline || line.text.endsWith("\r")), [file]);
  // One column is enough for a file that has only one side.
  const cut = (lines: Line[]) => chunks(rowsOf(lines, isSplit && !isWhole));
  const changed = useMemo(() => hunks.map(cut), [file, isSplit]);
  const unchanged = useMemo(() => between?.map(cut), [between, isSplit]);
  const comments = useDraft(run).comments.filter((one) => one.path === path && one.revision === revision);
  const comment = useCallback(
    (line: Line, extend: boolean) => commentOn(run, revision!, path, line, extend),
    [run, revision, path],
  );
  const shared = { run, path, tokens, isCrlf, comments, onComment: revision ? comment : undefined };
  const hasComment = (at: number) => between?.[at]!.some((line) => comments.some(({ last }) => last === line.new));
  return (
    <div className="code-lines">
      {[...changed, []].map((parts, at) => (
        <Fragment key={at}>
          {unchanged && (opened.includes(at) || hasComment(at))
            ? unchanged[at]!.map((rows, part) => <Rows key={part} {...shared} rows={rows} atOnce={!part} />)
            : hasMore(at) && (
                <button className="code-gap row" onClick={() => open(at)}>
                  <UnfoldVertical aria-hidden />
                  {hunks[at] ? words.unchanged(hidden(at)!) : words.rest}
                </button>
              )}
          {parts.map((rows, part) => (
            <Rows key={part} {...shared} rows={rows} atOnce={atOnce && !at && !part} />
          ))}
        </Fragment>
      ))}
    </div>
  );
}

const chunks = <T,>(all: T[]) =>
  Array.from({ length: Math.ceil(all.length / ROWS_AT_ONCE) }, (_, at) =>
    all.slice(at * ROWS_AT_ONCE, (at + 1) * ROWS_AT_ONCE),
  );
