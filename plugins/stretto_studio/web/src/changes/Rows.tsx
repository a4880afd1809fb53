import { X } from "lucide-react";
import { type CSSProperties, Fragment, type KeyboardEvent, memo, useEffect, useMemo, useRef } from "react";
import { IconButton, TextArea } from "../ui";
import { colour, markEdit, type Token, useHighlighter } from "./colours";
import { changeComment, type Comment, endsAt, placeOf, removeComment, useWriting } from "./comments";
import { useNear } from "./near";
import type { Line } from "./patch";
import { useWords } from "./words";

export const ROW_HEIGHT = 20;
const SIGNS = { same: "", added: "+", removed: "−" };
/** Characters that draw nothing or reorder the text, and so could hide what a line does. */
const INVISIBLE =
  /([\0-\x08\x0a-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}])/u;

export const Visible = ({ children }: { children: string }) =>
  children.split(INVISIBLE).map((part, at) =>
    at % 2 ? (
      <span key={at} className="invisible">
        {part === "\r" ? "CR" : `U+${part.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`}
      </span>
    ) : (
      part
    ),
  );

interface Props {
  run: string;
  path: string;
  rows: (Line | undefined)[][];
  /** Those of the whole file, where it is known. */
  tokens?: Map<Line, Token[]>;
  /** Every line ends with CRLF, so that is no news. */
  isCrlf: boolean;
  comments: Comment[];
  onComment?: (line: Line, extend: boolean) => void;
  atOnce: boolean;
}

/** Some rows of a file's diff. */
export function Rows({ run, path, rows, tokens, isCrlf, comments, onComment, atOnce }: Props) {
  const [ref, isNear] = useNear<HTMLDivElement>(atOnce);
  const highlighter = useHighlighter();
  const colours = useMemo(
    () => (isNear ? (tokens ?? colour(highlighter, path, [...new Set(rows.flat().filter((line) => !!line))])) : null),
    [isNear, tokens, highlighter, path, rows],
  );
  if (!colours) return <div ref={ref} style={{ height: rows.length * ROW_HEIGHT }} />;
  return (
    <div ref={ref}>
      {rows.map((row, at) => (
        <Fragment key={at}>
          <div className="code-row">
            {row.map((line, side) => (
              <Cell
                key={side}
                {...{ line, isCrlf, onComment }}
                side={row.length === 1 ? "both" : side ? "new" : "old"}
                tokens={line && colours.get(line)}
                isTabStop={at === 0}
                isCommented={!!line && comments.some((one) => covers(one, line))}
              />
            ))}
          </div>
          {comments
            .filter((comment) => row.some((line) => line && endsAt(comment, line)))
            .map((comment) => (
              <CommentBox key={comment.id} run={run} comment={comment} />
            ))}
        </Fragment>
      ))}
    </div>
  );
}

const covers = (comment: Comment, line: Line) =>
  comment.isRemoved || line.kind === "removed"
    ? endsAt(comment, line)
    : comment.first <= line.new && line.new <= comment.last;

interface CellProps extends Pick<Props, "isCrlf" | "onComment"> {
  line?: Line;
  side: "old" | "new" | "both";
  tokens?: Token[];
  isTabStop: boolean;
  isCommented: boolean;
}

const Cell = memo(({ line, side, tokens, isCrlf, onComment, isTabStop, isCommented }: CellProps) => {
  const words = useWords();
  if (!line) return <div className="code-cell" data-kind="none" />;
  const numbers = (
    <>
      {side !== "new" && <span>{line.kind !== "added" && line.old}</span>}
      {side !== "old" && <span>{line.kind !== "removed" && line.new}</span>}
    </>
  );
  return (
    <div className="code-cell" data-kind={line.kind} data-commented={isCommented}>
      {onComment && !(side === "old" && line.kind === "same") ? (
        <button
          className="code-numbers"
          aria-label={line.kind === "removed" ? words.commentOnRemoved(line.old) : words.commentOnLine(line.new)}
          tabIndex={isTabStop ? 0 : -1}
          onClick={(event) => onComment(line, event.shiftKey)}
          onKeyDown={step}
        >
          {numbers}
        </button>
      ) : (
        <span className="code-numbers">{numbers}</span>
      )}
      <span className="code-sign">{SIGNS[line.kind]}</span>
      <code style={hangOf(line)}>
        {markEdit(line, tokens ?? [{ text: line.text }]).map(({ text, className }, at) => (
          <span key={at} className={className}>
            <Visible>{isCrlf ? text.replace(/\r$/, "") : text}</Visible>
          </span>
        ))}
        {line.lacksNewline && line.kind !== "same" && <span className="invisible">{words.noNewline}</span>}
      </code>
    </div>
  );
});

/** Tabs are left alone, since a shifted first line would shift their stops. */
const hangOf = ({ text }: Line) =>
  text.includes("\t") ? undefined : ({ "--hang": `${Math.min(text.search(/[^ ]|$/) + 2, 14)}ch` } as CSSProperties);

/** Tab stops once in each stretch of lines, and the arrows go from line to line. */
function step(event: KeyboardEvent<HTMLElement>) {
  const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const all = [...event.currentTarget.closest("section")!.querySelectorAll<HTMLElement>("button.code-numbers")];
  all[all.indexOf(event.currentTarget) + by]?.focus();
}

function CommentBox({ run, comment }: { run: string; comment: Comment }) {
  const words = useWords();
  const field = useRef<HTMLTextAreaElement>(null);
  const isAskedFor = useWriting(({ id }) => id === comment.id);
  useEffect(() => {
    if (!isAskedFor) return;
    field.current!.focus();
    useWriting.setState({ id: undefined });
  }, [isAskedFor]);
  return (
    <div className="code-comment">
      <div className="row">
        <span className="grow truncate muted small">
          {comment.isRemoved ? words.removedLine : words.lines(comment.first, comment.last)}
        </span>
        <IconButton small icon={X} label={words.removeComment} onClick={() => removeComment(run, comment.id)} />
      </div>
      <TextArea
        ref={field}
        aria-label={words.commentAt(placeOf(comment))}
        placeholder={words.commentHint}
        value={comment.text}
        onChange={({ target }) => changeComment(run, comment.id, { text: target.value })}
        onKeyDown={({ key }) => key === "Escape" && !comment.text && removeComment(run, comment.id)}
      />
    </div>
  );
}
