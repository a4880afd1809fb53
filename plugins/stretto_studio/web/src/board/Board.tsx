import "./board.css";
import { ChevronRight, GitCommitHorizontal, Plus } from "lucide-react";
import { type ReactNode, useId } from "react";
import { formatTime } from "../i18n";
import { Failure, LongList } from "../panels/common/parts";
import { spelledOut } from "../panels/common/requests";
import { useProjects, Welcome } from "../projects/ProjectList";
import { askToStart } from "../projects/starting";
import { go, type View } from "../store";
import { Button, Count, Notice, StatusBadge, type Tone } from "../ui";
import { isFailedRun, type Item, openItem, useInboxQuery } from "./inbox";
import { keyOf, type Run, stateOf, useRuns, useUnshipped } from "./runs";
import { useWords } from "./words";

const show = ({ project, context }: Run, view: View = "canvas") => go({ view, project, context, at: undefined });

export function Board() {
  const words = useWords();
  const [inbox, listed, projects] = [useInboxQuery(), useRuns(), useProjects()];
  const runs = listed.data?.runs ?? [];
  const unshipped = useUnshipped();
  const error = inbox.error ?? listed.error;
  if (projects?.length === 0) return <Welcome />;
  if (!inbox.data || !listed.data) return <div className="page">{error && <Failure error={error} />}</div>;

  const waiting = Map.groupBy(inbox.data.items, keyOf);
  const byKey = new Map(runs.map((run) => [keyOf(run), run]));
  const others = runs.filter((run) => !waiting.has(keyOf(run)));
  const working = others.filter((run) => !run.endedAt);
  const ready = others.filter((run) => unshipped?.has(keyOf(run)));
  const done = others.filter((run) => run.endedAt && unshipped?.has(keyOf(run)) === false);
  const unused = projects?.filter(({ context, updatedAt }) => !context && updatedAt) ?? [];
  return (
    <div className="scroll board" tabIndex={0}>
      {inbox.data.warnings?.map((text) => (
        <Notice key={text} tone="danger">
          {text}
        </Notice>
      ))}
      <div className="board-columns">
        <Column name="waiting" tone="waiting" items={[...waiting]}>
          {([key, items]) => (
            <Card key={key} project={items[0]!.project} run={byKey.get(key)} isWaiting>
              {items.map((item) => (
                <Need key={item.id} item={item} />
              ))}
            </Card>
          )}
        </Column>
        <Column name="working" tone="running" items={working}>
          {(run) => (
            <Card key={keyOf(run)} project={run.project} run={run}>
              <div className="row">
                <StatusBadge state={stateOf(run)} />
                <span className="muted small truncate">{run.running.join(", ")}</span>
              </div>
            </Card>
          )}
        </Column>
        <Column name="ready" tone="success" items={ready}>
          {(run) => (
            <Card key={keyOf(run)} project={run.project} run={run}>
              <Button small icon={GitCommitHorizontal} onClick={() => show(run, "changes")}>
                {words.ship}
              </Button>
            </Card>
          )}
        </Column>
        <Column name="done" tone="neutral" items={done}>
          {(run) => (
            <Card key={keyOf(run)} project={run.project} run={run}>
              <StatusBadge state={run.status} />
            </Card>
          )}
        </Column>
      </div>
      {unused.length > 0 && (
        <div className="chips">
          {unused.map(({ project }) => (
            <Button
              key={project}
              small
              icon={Plus}
              onClick={() => (go({ project }), askToStart({ kind: "iteration" }))}
            >
              {words.firstRun(project)}
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}

interface ColumnProps<T> {
  name: "waiting" | "working" | "ready" | "done";
  tone: Tone;
  items: T[];
  children: (item: T) => ReactNode;
}

function Column<T>({ name, tone, items, children }: ColumnProps<T>) {
  const [title, whenEmpty] = useWords().columns[name];
  const id = useId();
  return (
    <section className="board-column" aria-labelledby={id} data-tone={tone}>
      <div className="row board-head">
        <h3 id={id}>{title}</h3>
        <Count value={items.length} tone={tone} />
      </div>
      {items.length ? <LongList items={items}>{children}</LongList> : <p className="muted small">{whenEmpty}</p>}
    </section>
  );
}

function Card(props: { project: string; run?: Run; isWaiting?: boolean; children: ReactNode }) {
  const { project, run, isWaiting, children } = props;
  const words = useWords();
  return (
    <li className="card board-card" data-waiting={isWaiting}>
      <button
        className="board-title"
        onClick={() => (run ? show(run) : go({ view: "canvas", project, context: undefined }))}
      >
        <span className="row small">
          <strong className="truncate">{project}</strong> <span className="muted">{run?.context}</span>{" "}
          {run && <span className="figure">{formatTime(run.endedAt ?? run.startedAt)}</span>}
        </span>
        {run && <span className="board-request">{run.request || run.workflow}</span>}
      </button>
      {run && (!run.endedAt || run.change) && (
        <div className="row board-facts">
          {!run.endedAt && (
            <>
              <progress value={run.done} max={run.tasks || 1} aria-hidden />
              <span>{words.progress(run.done, run.tasks)}</span>
            </>
          )}
          {run.endedAt && run.change && (
            <>
              <span>{words.files(run.change.files)}</span>
              <span data-tone="success">+{run.change.added}</span>
              <span data-tone="danger">−{run.change.removed}</span>
            </>
          )}
        </div>
      )}
      {children}
    </li>
  );
}

/** One thing that waits, as a way to where it is settled. */
function Need({ item }: { item: Item }) {
  const words = useWords();
  return (
    <button className="board-need" onClick={() => openItem(item)}>
      <span className="grow">
        <strong>{isFailedRun(item) ? words.failedRun : words.kinds[item.kind]}</strong>{" "}
        <span>{item.kind === "review" ? item.subject : spelledOut(item.summary)}</span>
      </span>
      <ChevronRight aria-hidden />
    </button>
  );
}
