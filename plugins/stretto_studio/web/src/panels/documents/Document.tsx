import { useState } from "react";
import type { InRun, Result } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { formatCount } from "../../i18n";
import { Button, Notice, Select, Tabs } from "../../ui";
import { Failure } from "../common/parts";
import { Diff, Patch } from "./Diff";
import { JsonView } from "./JsonView";
import { Markdown } from "./Markdown";
import { useWords } from "./words";

export type Revision = Result<"artifact_history">["revisions"][number];

const LONGEST_LAID_OUT = 300_000;
const never = () => false;

export const useHistory = (run: InRun, artifact: string) =>
  useQuery("artifact_history", { ...run, artifact_id: artifact }, ({ type }) => type.startsWith("artifact."));

/** A revision never changes, so it is read once. */
export const useRevision = (run: InRun, artifact: string, revision?: number) =>
  useQuery("artifact_read", revision ? { ...run, artifact_id: artifact, revision } : null, never);

interface Props {
  run: InRun;
  artifact: string;
  revision: number;
  revisions: Revision[];
  /** Whether it opens on the changes, if there is an earlier revision. */
  changesFirst?: boolean;
}

/** One revision: laid out, compared with an earlier one, or as it was written. */
export function Document({ run, artifact, revision, revisions, changesFirst }: Props) {
  const words = useWords();
  const earlier = revisions.filter((one) => one.revision < revision);
  const [chosenBase, setBase] = useState<number>();
  const base = chosenBase ?? (earlier.findLast((one) => one.verdict === "approved") ?? earlier.at(-1))?.revision;
  const [mode, setMode] = useState<keyof typeof words.modes>(changesFirst && base ? "changes" : "rendered");
  const { data, error } = useRevision(run, artifact, revision);
  const before = useRevision(run, artifact, mode === "changes" ? base : undefined);
  // A revision of the code is a diff already.
  const isComparable = base && data?.format !== "diff";
  const modes = isComparable ? (["rendered", "changes", "source"] as const) : (["rendered", "source"] as const);
  return (
    <>
      <div className="row document-bar">
        <Tabs
          label={words.showAs}
          value={mode}
          onChange={setMode}
          tabs={modes.map((id) => ({ id, label: words.modes[id] }))}
        />
        {mode === "changes" && (
          <label className="row muted small">
            {words.comparedWith}
            <Select value={base} onChange={({ target }) => setBase(Number(target.value))}>
              {earlier.toReversed().map((one) => (
                <option key={one.revision} value={one.revision}>
                  {[words.revision(one.revision), words.verdicts[one.verdict ?? ""]].filter(Boolean).join(" · ")}
                </option>
              ))}
            </Select>
          </label>
        )}
      </div>
      <article className="document" aria-label={artifact} tabIndex={0}>
        <Failure error={error ?? before.error} />
        {data && mode === "rendered" && <Rendered text={data.content} format={data.format} />}
        {data && mode === "source" && <Source text={data.content} />}
        {data && before.data && <Diff key={base} before={before.data.content} after={data.content} />}
      </article>
    </>
  );
}

function Rendered({ text, format }: { text: string; format?: string }) {
  const words = useWords();
  if (format === "html") return <Sandbox html={text} />;
  if (text.length <= LONGEST_LAID_OUT && format === "diff") return <Patch text={text} />;
  if (text.length <= LONGEST_LAID_OUT && format === "md") return <Markdown text={text} />;
  if (text.length <= LONGEST_LAID_OUT && format === "json") return <JsonView text={text} />;
  return (
    <>
      {text.length > LONGEST_LAID_OUT && <Notice tone="neutral">{words.tooLong}</Notice>}
      <Source text={text} />
    </>
  );
}

function Source({ text }: { text: string }) {
  const words = useWords();
  const [length, setLength] = useState(LONGEST_LAID_OUT);
  return (
    <>
      <pre className="source">{text.slice(0, length)}</pre>
      {text.length > length && (
        <Button onClick={() => setLength(2 * length)}>{words.showRest(formatCount(text.length - length))}</Button>
      )}
    </>
  );
}

/** The frame has no origin, so "*" is the only way to address it. */
function Sandbox({ html }: { html: string }) {
  const words = useWords();
  return (
    <div className="sandbox">
      <p className="muted small">{words.sandboxed}</p>
      <iframe
        title={words.frame}
        src="frame.html"
        sandbox="allow-scripts"
        ref={(frame) => {
          const post = () => frame!.contentWindow!.postMessage(html, "*");
          frame!.addEventListener("load", post, { once: true });
          return () => frame!.removeEventListener("load", post);
        }}
      />
    </div>
  );
}
