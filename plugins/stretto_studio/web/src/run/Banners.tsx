import { useState } from "react";
import { call } from "../api/client";
import type { InRun, Status } from "../api/operations";
import { openItem, useWaiting } from "../board/inbox";
import { useWords as useBoardWords } from "../board/words";
import { go, useSide } from "../store";
import { attempt, Button, Dialog, Field, Notice, TextArea, useCommonWords } from "../ui";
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
  const retryRun = () => attempt(call("run_decide", { ...run, choice: "retry" }));
  return (
    <div className="run-banners">
      {status.status === "failed" && (
        <Notice
          tone="danger"
          actions={
            <Button small onClick={retryRun}>
              {words.retry}
            </Button>
          }
        >
          {words.runFailed}
        </Notice>
      )}
      {undecided.slice(0, MOST_OF_A_KIND).map((node) => (
        <Notice key={node.id} tone="waiting" actions={<Decision run={run} node={node.id} />}>
          {words.needsDecision(node.id)}
        </Notice>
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

export function Decision({ run, node }: { run: InRun; node: string }) {
  const words = useWords();
  const { optional } = useCommonWords();
  const [choice, setChoice] = useState<"retry" | "skip">();
  const [comment, setComment] = useState("");
  return (
    <>
      <Button small onClick={() => setChoice("retry")}>
        {words.retry}
      </Button>
      <Button small onClick={() => setChoice("skip")}>
        {words.skip}
      </Button>
      {choice && (
        <Dialog
          title={choice === "retry" ? words.retryTitle(node) : words.skipTitle(node)}
          description={choice === "skip" ? words.skipHint : undefined}
          onClose={() => setChoice(undefined)}
          submit={{
            label: words[choice],
            run: () => call("run_decide", { ...run, choice, node_id: node, comment: comment || undefined }),
          }}
        >
          <Field label={words.comment} note={optional}>
            <TextArea value={comment} onChange={({ target }) => setComment(target.value)} />
          </Field>
        </Dialog>
      )}
    </>
  );
}
