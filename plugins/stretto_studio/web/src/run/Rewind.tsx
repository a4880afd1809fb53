import { useState } from "react";
import { call } from "../api/client";
import type { InRun, NodeEntry } from "../api/operations";
import { useQuery } from "../api/queries";
import { useTeam } from "../api/team";
import { noteReplaced } from "../changes/Replaced";
import { useWords as useChangesWords } from "../changes/words";
import { go, useRun } from "../store";
import { Checkbox, Dialog, Field, TextArea, toast, useCommonWords } from "../ui";
import { useWords } from "./words";

/** The run in view goes back only to a node that it has reached, and not while an amendment waits or once it is replaced. */
export function useCanRewindTo() {
  const { run, status: whole } = useRun();
  const reviews = useQuery("review_list", whole?.nextAction?.reviews.length ? run : null).data?.reviews;
  const isAble = !whole?.superseded && !reviews?.some(({ amendment }) => amendment);
  return ({ floating, status, waived }: NodeEntry) =>
    isAble && !floating && status !== "pending" && (status !== "skipped" || !!waived);
}

export function RewindDialog({
  run,
  node,
  withCode,
  onClose,
}: {
  run: InRun;
  node: string;
  withCode?: boolean;
  onClose: () => void;
}) {
  const words = useWords();
  const { optional } = useCommonWords();
  const { isLocal } = useTeam();
  const [comment, setComment] = useState("");
  const [code, setCode] = useState(!!withCode);
  const changesWords = useChangesWords();
  const [reloadsPack, setReloadsPack] = useState(false);

  async function rewind() {
    const asked = { node_id: node, comment: comment || undefined, reload_pack: reloadsPack, code };
    const { warnings = [], code: replaced } = await call("run_rewind", { ...run, ...asked });
    for (const warning of warnings) toast(warning, "waiting");
    if (replaced) noteReplaced(run, replaced);
    go({ at: undefined, ...(replaced && { view: "changes" }) });
  }

  return (
    <Dialog
      title={words.rewindTitle(node)}
      description={words.rewindHint}
      onClose={onClose}
      submit={{ label: words.rewind, run: rewind }}
    >
      <Field label={words.rewindComment} note={optional}>
        <TextArea value={comment} onChange={({ target }) => setComment(target.value)} />
      </Field>
      {isLocal && (
        <Checkbox label={changesWords.withCode} checked={code} onChange={({ target }) => setCode(target.checked)} />
      )}
      <Checkbox
        label={words.reloadPack}
        checked={reloadsPack}
        onChange={({ target }) => setReloadsPack(target.checked)}
      />
    </Dialog>
  );
}
