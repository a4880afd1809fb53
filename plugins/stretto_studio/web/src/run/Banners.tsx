import { call } from "../api/client";
import type { InRun, Status } from "../api/operations";
import { openItem, useWaiting } from "../board/inbox";
import { useWords as useBoardWords } from "../board/words";
import { go, useSide } from "../store";
import { attempt, Button, Notice } from "../ui";
import { DecisionBanner } from "./Decision";
import { useDrives } from "./driving";
import { useWords } from "./words";

const MOST_OF_A_KIND = 2;

/** What the run wants of the person, each with the way to do it. */
export function Banners({ run, status }: { run: Required<InRun>; status: Status }) {
  const words = useWords();
  const { kinds } = useBoardWords();
  const waiting = useWaiting(run.project_name);
  const parked = waiting.find(({ kind, context }) => kind === "parked" && context === run.context)?.summary;
  const elsewhere = waiting.filter(
    ({ context, subject }) => context !== run.context && !status.nextAction?.requests?.some(({ id }) => id === subject),
  );
  const problems = useDrives(run.project_name)?.drives[run.context]?.problems ?? (parked ? [parked] : []);
  const undecided = status.nodes?.filter((node) => node.needsDecision) ?? [];
  const { reviews = [], requests = [] } = status.nextAction ?? {};
  const decide = (choice: "retry" | "abort") => attempt(call("run_decide", { ...run, choice }));
  return (
    <div className="run-banners">
      {status.status === "failed" && (
        <Notice
          tone="danger"
          actions={
            !status.superseded && (
              <>
                <Button small onClick={() => decide("retry")}>
                  {words.retry}
                </Button>
                <Button small onClick={() => decide("abort")}>
                  {words.giveUp}
                </Button>
              </>
            )
          }
        >
          {words.runFailed}
        </Notice>
      )}
      {status.freshness === "stale" && status.status === "completed" && <Notice tone="running">{words.stale}</Notice>}
      {undecided.slice(0, MOST_OF_A_KIND).map((node) => (
        <DecisionBanner key={node.id} run={run} node={node.id} />
      ))}
      {reviews[0] && (
        <Notice
          tone="waiting"
          actions={
            <Button small onClick={() => go({ view: "reviews", item: reviews[0]!.artifactId })}>
              {words.review}
            </Button>
          }
        >
          {words.toReview(reviews.map((one) => one.artifactId).join(", "))}
        </Notice>
      )}
      {requests.slice(0, MOST_OF_A_KIND).map(({ id, kind, summary }) => (
        <Notice
          key={id}
          tone="waiting"
          actions={
            kind === "question" ? (
              <Button small onClick={() => useSide.setState({ tab: "conversation" })}>
                {words.answer}
              </Button>
            ) : (
              <Button small onClick={() => go({ view: "reviews", item: id })}>
                {words.open}
              </Button>
            )
          }
        >
          {kind === "question" ? words.asks(summary) : summary}
        </Notice>
      ))}
      {elsewhere.slice(0, MOST_OF_A_KIND).map((item) => (
        <Notice
          key={item.id}
          tone="waiting"
          actions={
            <Button small onClick={() => openItem(item)}>
              {words.open}
            </Button>
          }
        >
          {[item.context, kinds[item.kind], item.kind === "review" ? item.subject : item.summary]
            .filter(Boolean)
            .join(" · ")}
        </Notice>
      ))}
      {[...problems, ...(status.warnings ?? [])].slice(0, MOST_OF_A_KIND).map((text) => (
        <Notice key={text} tone="danger">
          {text}
        </Notice>
      ))}
    </div>
  );
}
