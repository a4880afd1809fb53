import { FileDiff, MousePointerClick, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { Basis, CheckEntry, InRun, NodeDetail } from "../api/operations";
import { useQuery } from "../api/queries";
import { BasisBadge, useMarkOf } from "../canvas/BasisBadge";
import { ICONS } from "../canvas/boxes";
import { useWords as useCanvasWords } from "../canvas/words";
import { formatCost, formatCount, formatSeconds, formatTime } from "../i18n";
import { go, usePlace } from "../store";
import { Button, CodeBlock, Empty, Fold, Notice, type State, StatusBadge, StatusIcon } from "../ui";
import { ArtifactChips } from "./ArtifactChips";
import { Decision, Escalation } from "./Decision";
import { kindOf, stateOf, subtitleOf } from "./graph";
import { RewindDialog, useCanRewindTo } from "./Rewind";
import { useShownRun } from "./shown";
import { useWords } from "./words";

export function NodeDetails() {
  const words = useWords();
  const { run, shown, now, at } = useShownRun();
  const id = usePlace((place) => place.item);
  const node = shown?.nodes.find((one) => one.id === id);
  const present = now?.nodes.find((one) => one.id === id);
  const canRewindTo = useCanRewindTo();
  const [isRewinding, setRewinding] = useState(false);
  const detail = useQuery("node_read", run && node && !at ? { ...run, node_id: node.id } : null).data;
  if (!run || !shown || !node)
    return <Empty icon={MousePointerClick} title={words.pickNode} hint={words.pickNodeHint} />;
  const Icon = ICONS[node.pattern ? "pattern" : kindOf(node)];
  const note = detail?.note ?? node.note ?? node.lastFailure;
  const hasFailed = node.status === "failed" || node.blocked || !node.note;
  return (
    <div className="scroll" key={node.id}>
      <div className="sheet-head">
        <span className="sheet-icon">
          <Icon aria-hidden />
        </span>
        <div className="grow">
          <h2>{node.name ?? node.id}</h2>
          <p className="muted small">{subtitleOf(node)}</p>
        </div>
        <StatusBadge state={stateOf(node, shown)} />
      </div>
      <div className="stack sheet-part">
        {note && node.status !== "completed" && <Notice tone={hasFailed ? "danger" : "neutral"}>{note}</Notice>}
        {detail?.escalation && <Escalation run={run} escalation={detail.escalation} />}
        {node.basis && <Evidence basis={node.basis} />}
        {shown.status.checks?.map((check, index) => check.nodeId === node.id && <Check key={index} check={check} />)}
        {detail && <Facts detail={detail} retries={node.retryCount} isActive={node.status === "active"} />}
        {at && <p className="muted small">{words.pastDetails}</p>}
        <div className="row run-actions">
          {node.needsDecision && !at && <Decision run={run} node={node.id} />}
          {node.type === "task" && !!(detail?.dispatches.length || detail?.startedAt) && (
            <Button small icon={FileDiff} onClick={() => go({ view: "changes", item: node.id })}>
              {words.itsChanges}
            </Button>
          )}
          {present && canRewindTo(present) && (
            <Button small icon={Undo2} onClick={() => setRewinding(true)}>
              {words.rewindHere}
            </Button>
          )}
        </div>
      </div>
      {isRewinding && <RewindDialog run={run} node={node.id} onClose={() => setRewinding(false)} />}
      {detail && (
        <>
          {detail.why && (
            <Fold title={words.sentBack}>
              <CodeBlock>{detail.why}</CodeBlock>
            </Fold>
          )}
          <Artifacts title={words.outputs} run={run} names={detail.outputs} />
          <Artifacts title={words.inputs} run={run} names={detail.inputs} />
          {detail.dispatches.length > 0 && (
            <Fold title={words.attempts}>
              <Attempts dispatches={detail.dispatches} />
            </Fold>
          )}
          {detail.log && (
            <Fold title={words.log}>
              <CodeBlock>{detail.log}</CodeBlock>
            </Fold>
          )}
          {detail.prompt && (
            <Fold title={words.prompt}>
              <CodeBlock>{detail.prompt}</CodeBlock>
            </Fold>
          )}
          {detail.item !== null && (
            <Fold title={words.item}>
              <CodeBlock>{JSON.stringify(detail.item, null, 2)}</CodeBlock>
            </Fold>
          )}
          <Fold title={words.definition} closed={!!detail.prompt}>
            <CodeBlock>{JSON.stringify(detail.spec, null, 2)}</CodeBlock>
          </Fold>
        </>
      )}
    </div>
  );
}

function Evidence({ basis }: { basis: Basis }) {
  const [, meaning] = useCanvasWords().bases[useMarkOf()(basis)];
  return (
    <div className="run-evidence">
      <BasisBadge basis={basis} />
      <p>{meaning}</p>
    </div>
  );
}

function Check({ check }: { check: CheckEntry }) {
  const words = useWords();
  return (
    <section className="run-evidence" aria-label={words.check}>
      <strong>{words.checkResults[check.status] ?? check.status}</strong>
      <p className="wrap">{check.summary}</p>
      {Object.entries(words.testLists).map(([key, title]) => {
        const names = check.evidence?.[key];
        return (
          Array.isArray(names) &&
          names.length > 0 && (
            <Fold key={key} title={`${title} (${formatCount(names.length)})`} closed={names.length > 10}>
              <CodeBlock>{names.join("\n")}</CodeBlock>
            </Fold>
          )
        );
      })}
    </section>
  );
}

function Elapsed({ since }: { since: string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now), 1000);
    return () => clearInterval(timer);
  }, []);
  return formatSeconds(Math.max(1, Math.floor((now - Date.parse(since)) / 1000)));
}

function Facts({ detail, retries, isActive }: { detail: NodeDetail; retries?: number; isActive: boolean }) {
  const { startedAt, seconds, usage } = detail;
  const words = useWords();
  const facts: [string, ReactNode][] = [
    [words.started, startedAt && formatTime(startedAt)],
    [words.took, isActive && startedAt ? <Elapsed since={startedAt} /> : seconds !== null && formatSeconds(seconds)],
    [words.cost, usage.costUsd !== undefined && formatCost(usage.costUsd)],
    [
      words.tokens,
      usage.inputTokens !== undefined &&
        words.tokensInOut(formatCount(usage.inputTokens), formatCount(usage.outputTokens ?? 0)),
    ],
    [words.retries, retries],
  ];
  return (
    <dl className="run-details">
      {facts.map(
        ([name, value], index) =>
          (value || index < 3) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value || "—"}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Attempts({ dispatches }: Pick<NodeDetail, "dispatches">) {
  return (
    <ul className="plain-list stack run-attempts">
      {dispatches.map(({ id, status, agent, model, openedAt, note, usage }) => (
        <li key={id}>
          <div className="row">
            <StatusIcon state={["dispatched", "running"].includes(status) ? "active" : (status as State)} />
            <span className="grow truncate">{[id, agent, model].filter(Boolean).join(" · ")}</span>
            {!!usage?.costUsd && <span className="muted">{formatCost(usage.costUsd)}</span>}
            <span className="muted">{formatTime(openedAt)}</span>
          </div>
          {note && <p className="muted">{note}</p>}
        </li>
      ))}
    </ul>
  );
}

function Artifacts({ title, run, names }: { title: string; run: Required<InRun>; names: string[] }) {
  if (!names.length) return null;
  return (
    <Fold title={title}>
      <ArtifactChips run={run} names={names} />
    </Fold>
  );
}
