import type { CheckEntry, InRun, Status } from "../api/operations";
import { useQuery } from "../api/queries";
import { CodeBlock, Fold, Notice, type State, StatusBadge, StatusIcon } from "../ui";
import { useWords } from "./words";

/** Worst first. */
const STATES: State[] = ["failed", "blocked", "waiting", "warning", "idle", "skipped", "completed"];
const OF_STATUS: Record<string, State> = {
  unmet: "failed",
  sentBack: "failed",
  declined: "failed",
  failed: "failed",
  blocked: "blocked",
  ask: "waiting",
  unproven: "warning",
  red: "warning",
  expired: "skipped",
  met: "completed",
  passed: "completed",
  accepted: "completed",
};
const LISTS = ["lost", "flaky", "alreadyFailing", "waivers", "weaker", "red", "redToGreen"] as const;

interface Criterion {
  id: string;
  text: string;
  status: string;
  kind?: string;
  tests?: unknown;
}

const stateOf = ({ status }: { status: string }) => OF_STATUS[status] ?? "idle";
const worstFirst = <T extends { status: string }>(all: T[]) =>
  all.toSorted((a, b) => STATES.indexOf(stateOf(a)) - STATES.indexOf(stateOf(b)));

/** Any plugin may write evidence, so its shape is not taken on trust. */
const texts = (value: unknown) => (Array.isArray(value) ? value.map(String) : []);
const isCriterion = (value: unknown): value is Criterion =>
  ["id", "text", "status"].every((key) => typeof Object(value)[key] === "string");

/** What the checks have left to the review of the code: a question, or the files to read first. */
export const leftToReview = ({ checks = [] }: Status, key: "reviewQuestion" | "reviewFirst") => [
  ...new Set(checks.flatMap(({ evidence }) => texts([evidence?.[key] ?? []].flat()))),
];

/** With the gates that sent the run back: their results are reset, and only the reason stays. */
export function useChecks(run: InRun, { checks = [] }: Status): CheckEntry[] {
  const nodes = useQuery("run_graph", run).data?.nodes ?? [];
  const sentBack = nodes
    .filter(({ type, lastFailure, branch, awaitsReview }) => type === "gate" && lastFailure && !branch && !awaitsReview)
    .filter(({ id, waived }) => !waived && !checks.some(({ nodeId }) => nodeId === id))
    .map(({ id }) => ({ nodeId: id, provider: "", status: "sentBack", summary: "" }));
  return [...checks, ...sentBack];
}

export const failuresOf = (checks: CheckEntry[]) => checks.filter((check) => stateOf(check) === "failed").length;

export function Evidence({ run, checks, isStale }: { run: InRun; checks: CheckEntry[]; isStale: boolean }) {
  const words = useWords();
  const lists = checks.map(({ evidence }): unknown[] => (Array.isArray(evidence?.criteria) ? evidence.criteria : []));
  const criteria = lists.map((list) => list.filter(isCriterion)).findLast((list) => list.length) ?? [];
  return (
    <section className="changes-evidence" aria-label={words.evidence}>
      <Fold title={words.results}>
        {isStale && <Notice tone="running">{words.stale}</Notice>}
        {!checks.length && <p className="muted small">{words.noChecks}</p>}
        {worstFirst(checks.toReversed()).map((check, at) => (
          <Result key={at} run={run} check={check} />
        ))}
      </Fold>
      {criteria.length > 0 && (
        <Fold title={words.criteria}>
          {worstFirst(criteria).map((one) => (
            <div key={one.id} className="evidence-entry">
              <div className="row">
                <strong className="truncate">{one.id}</strong>
                <span className="grow truncate muted">
                  {one.kind && (words.kinds[String(one.kind)] ?? String(one.kind))}
                </span>
                <StatusBadge state={stateOf(one)} label={words.outcomes[one.status] ?? one.status} />
              </div>
              <p>{one.text}</p>
              <Names names={texts(one.tests)} />
            </div>
          ))}
        </Fold>
      )}
    </section>
  );
}

function Result({ run, check }: { run: InRun; check: CheckEntry }) {
  const why = useQuery("node_read", stateOf(check) === "failed" ? { ...run, node_id: check.nodeId } : null).data?.note;
  const words = useWords();
  return (
    <div className="evidence-entry">
      <div className="row">
        <strong className="grow truncate">{check.nodeId}</strong>
        <StatusBadge state={stateOf(check)} label={words.outcomes[check.status] ?? check.status} />
      </div>
      {check.summary && <p>{check.summary}</p>}
      {why && <CodeBlock>{why}</CodeBlock>}
      {LISTS.map((key) => {
        const names = texts(check.evidence?.[key]);
        const isGood = key === "red" || key === "redToGreen";
        return (
          names.length > 0 && (
            <details key={key} open={!isGood && names.length <= 5}>
              <summary>
                {!isGood && <StatusIcon state="warning" />} {words.lists[key]} ({names.length})
              </summary>
              <Names names={names} />
            </details>
          )
        );
      })}
    </div>
  );
}

export const Names = ({ names }: { names: string[] }) =>
  names.length > 0 && (
    <ul className="plain-list names">
      {names.map((name, at) => (
        <li key={at}>{name}</li>
      ))}
    </ul>
  );
