import "./changes.css";
import {
  Columns2,
  FileDiff as DiffIcon,
  GitBranch,
  GitBranchPlus,
  GitCommitHorizontal,
  RefreshCw,
  Rows2,
  Undo2,
} from "lucide-react";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { EngineEvent } from "../api/events";
import type { InRun, Result, Status } from "../api/operations";
import { refresh, useQuery } from "../api/queries";
import { useTeam } from "../api/team";
import { Failure, isAbsent, NoRun } from "../panels/common/parts";
import { Newer } from "../panels/reviews/Newer";
import { askToStart } from "../projects/starting";
import { RewindDialog, useCanRewindTo } from "../run/Rewind";
import { go, usePlace, useRun } from "../store";
import { Button, Count, Empty, IconButton, Notice, Select, Tabs } from "../ui";
import { loadHighlighter } from "./colours";
import { isWritten, useDraft } from "./comments";
import { Evidence, failuresOf, leftToReview, useChecks } from "./Evidence";
import { FileDiff, Size } from "./FileDiff";
import { FileTree } from "./FileTree";
import { Scroller } from "./near";
import { readFiles } from "./patch";
import { keyOf, Replaced } from "./Replaced";
import { ShipDialog } from "./ShipDialog";
import { type Verdict, VerdictDialog } from "./VerdictDialog";
import { useWords } from "./words";

type Review = Result<"review_list">["reviews"][number];
type Pane = "diff" | "files" | "evidence";

/** Below this width the side is a tab, as in changes.css, and there is no room for two columns of code. */
const ROOM = 760;

const useLayout = create<{ isSplit: boolean }>()(
  persist(() => ({ isSplit: true as boolean }), { name: "stretto.diff" }),
);

export function Changes() {
  const { run, status, error } = useRun();
  const reviews = useQuery("review_list", run);
  if (status && !run) return <NoRun />;
  if (!run || !status || !reviews.data)
    return (
      <div className="page">
        <Failure error={error ?? reviews.error} />
      </div>
    );
  return (
    <ChangesOf key={keyOf(run)} run={run} status={status} review={reviews.data.reviews.find((one) => one.isCode)} />
  );
}

function ChangesOf({ run, status, review }: { run: Required<InRun>; status: Status; review?: Review }) {
  const words = useWords();
  const { isLocal } = useTeam();
  const draftKey = keyOf(run);
  const tasks = status.nodes?.filter(({ type, status }) => type === "task" && status !== "skipped") ?? [];
  const item = usePlace((place) => place.item);
  const task = tasks.find(({ id }) => id === item);
  const canRewindTo = useCanRewindTo();
  // A verdict is on what the person has seen, so a newer revision never takes its place unasked.
  const [seen, setRevision] = useState(review?.revision);
  const [judged, setJudged] = useState<number>();
  if (review && seen === judged && seen !== review.revision) setRevision(review.revision);
  const revision = review && seen;
  const [wantsSince, setSince] = useState<boolean>();
  const asksSince = !task && (wantsSince ?? !!revision);
  const query = useMemo(
    () => ({ ...run, ...(task ? { node_id: task.id } : { revision, since_review: asksSince }) }),
    [task?.id, revision, asksSince],
  );
  const isLive = !!(task || !revision) && status.status === "active";
  const outdates = ({ project, context, type }: EngineEvent) =>
    project === run.project_name &&
    context === run.context &&
    !!(task || !revision) &&
    /^(source|dispatch|run|artifact)\./.test(type);
  const { data: diff, error } = useQuery("code_diff", query, outdates);
  const checks = useChecks(run, status);
  const first = leftToReview(status, "reviewFirst");
  const files = useMemo(() => diff && readFiles(diff), [diff?.hash]);
  const ordered = files?.toSorted((a, b) => Number(first.includes(b.path)) - Number(first.includes(a.path)));
  const isSince = asksSince && !!diff?.reviewed;
  useEffect(() => void (files?.length && loadHighlighter()), [files]);

  const frame = useRef<HTMLDivElement>(null);
  const scroller = useRef<HTMLDivElement>(null);
  const [hasRoom, setRoom] = useState(true);
  useLayoutEffect(() => {
    const measure = () => setRoom(frame.current!.clientWidth >= ROOM);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(frame.current!);
    return () => observer.disconnect();
  }, []);
  useEffect(() => void scroller.current!.scrollTo(0, 0), [query]);
  const isSplit = useLayout((layout) => layout.isSplit) && hasRoom;
  const [pane, setPane] = useState<Pane>("diff");
  const [dialog, setDialog] = useState<"ship" | "rewind" | Verdict>();
  const close = () => setDialog(undefined);

  function show(key: string) {
    flushSync(() => setPane("diff"));
    const section = scroller.current!.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)!;
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  }

  function choose(scope: string) {
    if (!scope.startsWith("task:")) setSince(scope === "since");
    go({ item: scope.startsWith("task:") ? scope.slice("task:".length) : undefined });
  }

  // Without snapshots there is no diff to wait for, and the person judges the folder itself.
  const canJudge = revision === review?.revision && (!!diff || error?.code === "no_snapshot" || isAbsent(error));
  const judge = (approved: boolean) => setDialog({ artifact: review!.artifactId, revision: revision!, approved });
  const sum = (side: "added" | "removed") => files?.reduce((sum, file) => sum + file[side], 0) ?? 0;
  return (
    <div ref={frame} className="changes" data-room={hasRoom} data-pane={pane}>
      <div className="changes-bar">
        <Select
          aria-label={words.scope}
          value={task ? `task:${task.id}` : isSince ? "since" : "all"}
          onChange={({ target }) => choose(target.value)}
        >
          <option value="all">{words.wholeRun}</option>
          {diff?.reviewed && <option value="since">{words.since}</option>}
          <optgroup label={words.oneTask}>
            {tasks.map(({ id }) => (
              <option key={id} value={`task:${id}`}>
                {id}
              </option>
            ))}
          </optgroup>
        </Select>
        <p className="row grow changes-facts">
          {files && <span>{words.fileCount(files.length)}</span>}
          <Size added={sum("added")} removed={sum("removed")} />
          {revision && !task && <span className="tag">{words.revision(revision)}</span>}
          {status.branch && hasRoom && (
            <span className="row muted">
              <GitBranch aria-hidden />
              <span className="truncate">{status.branch}</span>
            </span>
          )}
        </p>
        <div className="row changes-actions">
          {isLive && <IconButton icon={RefreshCw} label={words.refresh} onClick={() => refresh("code_diff")} />}
          {hasRoom && (
            <IconButton
              icon={isSplit ? Rows2 : Columns2}
              label={isSplit ? words.inline : words.split}
              onClick={() => useLayout.setState({ isSplit: !isSplit })}
            />
          )}
          {isLocal && (
            <IconButton
              icon={GitBranchPlus}
              label={words.inWorktree}
              onClick={() => askToStart({ kind: "iteration", worktree: true })}
            />
          )}
          {task && canRewindTo(task) && (
            <Button icon={Undo2} onClick={() => setDialog("rewind")}>
              {words.rewind}
            </Button>
          )}
          {review && task && <Button onClick={() => go({ item: undefined })}>{words.backToReview}</Button>}
          {review && !task && (
            <>
              <Button variant="danger" disabled={!canJudge} onClick={() => judge(false)}>
                {words.reject}
                <CommentCount run={draftKey} />
              </Button>
              <Button variant="primary" disabled={!canJudge} onClick={() => judge(true)}>
                {words.approve}
              </Button>
            </>
          )}
          {isLocal && status.status === "completed" && (
            <Button variant="primary" icon={GitCommitHorizontal} onClick={() => setDialog("ship")}>
              {words.ship}
            </Button>
          )}
        </div>
      </div>
      {!hasRoom && (
        <Tabs
          label={words.panes}
          value={pane}
          onChange={setPane}
          tabs={[
            { id: "diff", label: words.diff },
            { id: "files", label: words.files },
            { id: "evidence", label: words.results, badge: <Count tone="danger" value={failuresOf(checks)} /> },
          ]}
        />
      )}
      <div className="changes-side">
        <FileTree files={files ?? []} onChoose={show} />
        <Evidence run={run} checks={checks} isStale={status.freshness === "stale"} />
      </div>
      <div ref={scroller} className="changes-diff" role="region" aria-label={words.diff} tabIndex={0}>
        <div className="stack changes-notices">
          {review && revision !== review.revision && <Newer revision={review.revision} onShow={setRevision} />}
          <Replaced run={run} />
          {review &&
            leftToReview(status, "reviewQuestion").map((question) => (
              <Notice key={question} tone="waiting">
                {question}
              </Notice>
            ))}
          {isSince && (
            <Notice tone="neutral">
              {words.sinceRevision(diff.reviewed!.revision, diff.reviewed!.verdict === "approved")}
              {diff.reviewed!.comment && <blockquote>{diff.reviewed!.comment}</blockquote>}
            </Notice>
          )}
          {diff?.mixed && <Notice tone="running">{words.mixed(diff.mixed.join(", "))}</Notice>}
          <Failure error={error} plugin="git" />
          {revision && !task && !!files?.length && <p className="muted small">{words.howToComment}</p>}
        </div>
        {!diff && !error && <p className="muted change-note">{words.loading}</p>}
        {files?.length === 0 && (
          <Empty icon={DiffIcon} title={task ? words.noneByTask(task.id) : isSince ? words.noneSince : words.none} />
        )}
        <Scroller value={scroller}>
          {ordered?.map((file, at) => (
            <FileDiff
              key={file.key}
              {...{ file, query, isLive, isSplit }}
              run={draftKey}
              revision={task ? undefined : revision}
              atOnce={at === 0}
            />
          ))}
        </Scroller>
      </div>
      {dialog === "ship" && <ShipDialog run={run} onClose={close} />}
      {dialog === "rewind" && task && <RewindDialog withCode run={run} node={task.id} onClose={close} />}
      {typeof dialog === "object" && (
        <VerdictDialog {...dialog} run={run} draftKey={draftKey} onJudged={setJudged} onClose={close} />
      )}
    </div>
  );
}

const CommentCount = ({ run }: { run: string }) => (
  <Count tone="danger" value={useDraft(run).comments.filter(isWritten).length} />
);
