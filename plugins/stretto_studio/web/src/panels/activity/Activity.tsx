import "./activity.css";
import { ChevronRight, CircleCheck, Wrench } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { InRun } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { formatCost, formatCount, formatSeconds, formatTime } from "../../i18n";
import { go, useRun } from "../../store";
import { Button, CodeBlock, Count, Empty, Notice, type State, StatusIcon, Tabs } from "../../ui";
import { useLog } from "../common/log";
import { Failure, LongList, NoRun } from "../common/parts";
import { Arguments, asText, isObject } from "../common/requests";
import { type Moment, momentsOf, Sentence } from "../timeline/moments";
import { Plan } from "./Plan";
import { useWords } from "./words";

const OUTCOMES: Record<string, State> = { success: "completed", needs_approval: "waiting", declined: "cancelled" };

const isCall = ({ event }: Moment) => event.type === "tools/called";
const stateOfCall = ({ event }: Moment) => OUTCOMES[String(event.data.outcome)] ?? "failed";

/** A person's "no" is not an error. */
const isError = (moment: Moment) =>
  isCall(moment)
    ? stateOfCall(moment) === "failed"
    : ["failed", "blocked"].includes(moment.state) && !/^(artifact|request)\./.test(moment.event.type);

export function Activity() {
  const { project, run, status } = useRun();
  if (run) return <RunActivity key={run.context} run={run} />;
  return status && <Plan project={project!} otherwise={<NoRun />} />;
}

function RunActivity({ run }: { run: Required<InRun> }) {
  const words = useWords();
  const { events, isWhole, error, readEarlier } = useLog(run);
  const [tab, setTab] = useState<keyof typeof words.tabs>("calls");
  const nodes = useQuery("run_graph", run).data?.nodes;
  const moments = useMemo(() => momentsOf(events ?? [], nodes).reverse(), [events, nodes]);
  const lists = { calls: moments.filter(isCall), errors: moments.filter(isError) };
  const badges = {
    calls: <Count value={lists.calls.length} />,
    errors: <Count value={lists.errors.length} tone="danger" />,
    plan: null,
  };
  return (
    <>
      <div className="toolbar">
        <Tabs
          label={words.show}
          value={tab}
          onChange={setTab}
          tabs={(["calls", "errors", "plan"] as const).map((id) => ({ id, label: words.tabs[id], badge: badges[id] }))}
        />
      </div>
      {tab === "plan" ? (
        <Plan project={run.project_name} />
      ) : (
        <div className="scroll" tabIndex={0}>
          <div className="page stack">
            <Failure error={error} />
            <RunTotals run={run} />
            <LongList key={tab} className="rows" items={lists[tab]}>
              {(moment) =>
                isCall(moment) ? (
                  <CallRow key={moment.event.seq} moment={moment} />
                ) : (
                  <ErrorRow key={moment.event.seq} moment={moment} />
                )
              }
            </LongList>
            {isWhole && !lists[tab].length && tab === "calls" && (
              <Empty icon={Wrench} title={words.noCalls} hint={words.noCallsHint} />
            )}
            {isWhole && !lists[tab].length && tab === "errors" && (
              <Empty icon={CircleCheck} title={words.noErrors} hint={words.noErrorsHint} />
            )}
            {events && !isWhole && <Button onClick={readEarlier}>{words.readEarlier}</Button>}
          </div>
        </div>
      )}
    </>
  );
}

function RunTotals({ run }: { run: Required<InRun> }) {
  const words = useWords().totals;
  // A trace reads the whole log, so it is asked for only when a step has ended.
  const { data, error } = useQuery(
    "run_trace",
    run,
    ({ project, type }) => project === run.project_name && type.endsWith(".ended"),
  );
  if (!data) return <Failure error={error} plugin="agent" />;
  const { seconds = 0, modelCalls = 0, inputTokens, outputTokens = 0, costUsd } = data.totals;
  const figures = [
    [words.seconds, formatSeconds(seconds)],
    [words.modelCalls, formatCount(modelCalls)],
    [words.tokens, inputTokens === undefined ? "—" : formatCount(inputTokens + outputTokens)],
    [words.costUsd, costUsd === undefined ? "—" : formatCost(costUsd)],
  ];
  return (
    <dl className="card totals">
      {figures.map(([name, figure]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

function Row({
  moment,
  state,
  summary,
  children,
}: {
  moment: Moment;
  state: State;
  summary: ReactNode;
  children: ReactNode;
}) {
  return (
    <li>
      <details>
        <summary className="line">
          <StatusIcon state={state} />
          {summary}
          <span className="figure">{formatTime(moment.event.at)}</span>
          <ChevronRight className="chevron" aria-hidden />
        </summary>
        <div className="stack line-body">{children}</div>
      </details>
    </li>
  );
}

function CallRow({ moment }: { moment: Moment }) {
  const words = useWords();
  const { data, caller } = moment.event;
  const state = stateOfCall(moment);
  const summary = (
    <>
      <span className="mono truncate">{moment.event.data.tool as string}</span>
      <span className="grow truncate muted small">
        {[data.role ?? caller.name, moment.node].filter(Boolean).join(" · ")}
      </span>
      {data.edited && <span className="tag">{words.edited}</span>}
      {Number(data.attempts) > 1 && <span className="tag">{words.attempts(Number(data.attempts))}</span>}
      <span className="figure">{formatSeconds(Number(data.latencyMs) / 1000)}</span>
    </>
  );
  return (
    <Row {...{ moment, state, summary }}>
      {moment.detail && <Notice tone={state === "failed" ? "danger" : "neutral"}>{moment.detail}</Notice>}
      {isObject(data.arguments) && Object.keys(data.arguments).length ? (
        <Arguments value={data.arguments} />
      ) : (
        <CodeBlock>{asText(data.arguments ?? {})}</CodeBlock>
      )}
    </Row>
  );
}

function ErrorRow({ moment }: { moment: Moment }) {
  const words = useWords();
  const { seq, data } = moment.event;
  const summary = (
    <>
      <Sentence moment={moment} />
      <span className="grow truncate muted small">{moment.detail?.slice(0, 200)}</span>
    </>
  );
  const cause = [moment.detail, data.tail].filter(Boolean).join("\n\n");
  return (
    <Row moment={moment} state={moment.state} summary={summary}>
      {cause && <CodeBlock>{cause}</CodeBlock>}
      <div>
        <Button small onClick={() => go({ view: "timeline", at: String(seq), item: moment.node })}>
          {words.inTimeline}
        </Button>
      </div>
    </Row>
  );
}
