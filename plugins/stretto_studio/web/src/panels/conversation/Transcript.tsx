import { ChevronRight } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import type { JsonObject } from "../../api/operations";
import { formatSeconds } from "../../i18n";
import { Button, CodeBlock, Notice, Prose, type State, StatusIcon } from "../../ui";
import { Arguments } from "../common/requests";
import { useWords as usePanelWords } from "../common/words";
import { Markdown } from "../documents/Markdown";
import { awaitedIn, type Entry } from "./transcripts";
import { useWords } from "./words";

const AT_ONCE = 300;
const SHOWN_OTHERWISE = ["agent.ask_human", "agent.update_plan"];
const STEPS: Record<string, State> = { active: "active", done: "completed", failed: "failed" };

interface Call {
  tool: string;
  given?: JsonObject;
  end?: Extract<Entry, { type: "tool_end" }>;
}

/** Each call, under the seq of its first entry. One that waited for approval starts twice, and ids can be reused. */
function callsIn(entries: Entry[]): Map<number, Call> {
  const [calls, unfinished] = [new Map<number, Call>(), new Map<string, Call>()];
  for (const entry of entries) {
    if (entry.type !== "tool_start" && entry.type !== "tool_end") continue;
    const call = unfinished.get(entry.callId) ?? { tool: entry.tool };
    if (!unfinished.has(entry.callId)) calls.set(entry.seq, call);
    unfinished.set(entry.callId, call);
    if (entry.type === "tool_start") call.given = entry.arguments;
    else {
      call.end = entry;
      unfinished.delete(entry.callId);
    }
  }
  return calls;
}

export const Transcript = memo(({ entries }: { entries: Entry[] }) => {
  const words = { ...usePanelWords(), ...useWords() };
  const [count, setCount] = useState(AT_ONCE);
  const calls = callsIn(entries);
  const isTask = entries[0]?.type === "opened" && entries[0].kind === "task";
  const lastPlan = entries.findLast(({ type }) => type === "plan");
  const unended: State = awaitedIn(entries) ? "waiting" : entries.at(-1)?.type === "done" ? "cancelled" : "active";

  function shown(entry: Entry, key: number): ReactNode {
    switch (entry.type) {
      case "user":
        return isTask ? (
          <Step key={key} title={words.prompt}>
            <CodeBlock>{entry.text}</CodeBlock>
          </Step>
        ) : (
          <Said key={key}>{entry.text}</Said>
        );
      case "assistant":
        return entry.text.trim() && <Markdown key={key} text={entry.text} />;
      case "question":
        return <Markdown key={key} text={entry.question} />;
      case "tool_start":
      case "tool_end": {
        const call = calls.get(entry.seq);
        const answer = answerIn(entry, entries);
        if (answer) return <Said key={key}>{answer}</Said>;
        if (!call || (SHOWN_OTHERWISE.includes(call.tool) && call.end?.success !== false)) return null;
        return <ToolCall key={key} {...call} unended={unended} />;
      }
      case "plan":
        return (
          entry === lastPlan && (
            <ul key={key} className="plain-list card agent-plan" aria-label={words.plan}>
              {entry.steps.map(({ title, status }, index) => (
                <li key={index} className="row">
                  <StatusIcon state={STEPS[status] ?? "pending"} label={words.steps[status]} />
                  <span className="wrap">{title}</span>
                </li>
              ))}
            </ul>
          )
        );
      case "error":
        return (
          <Notice key={key} tone="danger">
            <Prose>{entry.message}</Prose>
          </Notice>
        );
      case "note":
      case "waiting":
        return <Aside key={key}>{entry.text}</Aside>;
      case "skill":
        return <Aside key={key}>{words.skill(entry.name)}</Aside>;
      case "summary":
        return <Aside key={key}>{words.summarised}</Aside>;
      case "done":
        return entry.status === "cancelled" && <Aside key={key}>{words.stopped}</Aside>;
    }
  }

  return (
    <>
      {entries.length > count && (
        <Button small variant="ghost" onClick={() => setCount(count + AT_ONCE)}>
          {words.showEarlier}
        </Button>
      )}
      {entries.slice(-count).map((entry) => shown(entry, entry.seq))}
    </>
  );
});

/** The end of a call that asked a question is the person's answer. */
function answerIn(entry: Entry, entries: Entry[]): string | undefined {
  if (entry.type !== "tool_end" || !entry.success) return undefined;
  const before = entries.findLast((one) => one.seq < entry.seq && "callId" in one && one.callId === entry.callId);
  return entry.answer ?? (before?.type === "question" ? entry.text : undefined);
}

const Said = ({ children }: { children: string }) => <p className="said wrap">{children}</p>;

const Aside = ({ children }: { children: string }) => <p className="muted small wrap">{children}</p>;

function Step({
  icon,
  title,
  about,
  figure,
  children,
}: {
  icon?: ReactNode;
  title: string;
  about?: string;
  figure?: string;
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="step" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="row">
        {icon}
        <span className="truncate step-title">{title}</span>
        <span className="grow truncate muted">{about}</span>
        {figure && <span className="figure">{figure}</span>}
        <ChevronRight className="chevron" aria-hidden />
      </summary>
      {isOpen && <div className="stack">{children}</div>}
    </details>
  );
}

function ToolCall({ tool, given = {}, end, unended }: Call & { unended: State }) {
  const [first] = Object.values(given);
  return (
    <Step
      icon={<StatusIcon state={end ? (end.success ? "completed" : "failed") : unended} />}
      title={tool}
      about={typeof first === "string" ? first.slice(0, 100) : undefined}
      figure={end && formatSeconds(end.ms / 1000)}
    >
      <Arguments value={given} />
      {end && <Arguments value={{ [useWords.now().result]: end.text }} />}
    </Step>
  );
}
