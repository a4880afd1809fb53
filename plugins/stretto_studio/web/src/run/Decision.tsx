import { useState } from "react";
import { call } from "../api/client";
import type { InRun, NodeDetail } from "../api/operations";
import { useQuery } from "../api/queries";
import { CommandDialog } from "../panels/settings/Commands";
import { Button, CodeBlock, Dialog, Field, Notice, TextArea, useCommonWords } from "../ui";
import { ArtifactChips } from "./ArtifactChips";
import { useWords } from "./words";

/** A node that only the person can free, with what they need to know for that. */
export function DecisionBanner({ run, node }: { run: Required<InRun>; node: string }) {
  const words = useWords();
  const detail = useQuery("node_read", { ...run, node_id: node }).data;
  const [isSetting, setSetting] = useState(false);
  const command = detail?.missingCommand;
  return (
    <Notice
      tone="waiting"
      actions={
        <>
          {command && (
            <Button small variant="primary" onClick={() => setSetting(true)}>
              {words.setCommand}
            </Button>
          )}
          <Decision run={run} node={node} />
        </>
      }
    >
      {command ? words.needsCommand(node, command) : words.needsDecision(node)}
      {detail && !command && (
        <div className="run-decision">
          {detail.note && <CodeBlock>{detail.note}</CodeBlock>}
          {detail.escalation && <Escalation run={run} escalation={detail.escalation} />}
        </div>
      )}
      {isSetting && command && (
        <CommandDialog project={run.project_name} name={command} onClose={() => setSetting(false)} />
      )}
    </Notice>
  );
}

export function Escalation({
  run,
  escalation,
}: {
  run: Required<InRun>;
  escalation: NonNullable<NodeDetail["escalation"]>;
}) {
  const words = useWords();
  const { nodeId, note, outputs } = escalation;
  if (!note && !outputs.length) return null;
  return (
    <div className="run-evidence">
      <strong>{words.escalatedTo(nodeId)}</strong>
      {note && (
        <p className="wrap run-escalation" tabIndex={0}>
          {note}
        </p>
      )}
      <ArtifactChips run={run} names={outputs} />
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
