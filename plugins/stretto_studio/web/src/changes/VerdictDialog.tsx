import { X } from "lucide-react";
import { call } from "../api/client";
import type { InRun } from "../api/operations";
import { Dialog, Field, IconButton, Notice, TextArea, toast, useCommonWords } from "../ui";
import { asComment, changeDraft, discardDraft, isWritten, placeOf, removeComment, useDraft } from "./comments";
import { useWords } from "./words";

export interface Verdict {
  artifact: string;
  revision: number;
  approved: boolean;
}

interface Props extends Verdict {
  run: InRun;
  draftKey: string;
  onJudged: (revision: number) => void;
  onClose: () => void;
}

/** A verdict has no key of its own and takes this second step, so none is given in passing. */
export function VerdictDialog({ run, draftKey, artifact, revision, approved, onJudged, onClose }: Props) {
  const words = useWords();
  const { optional } = useCommonWords();
  const draft = useDraft(draftKey);
  const comments = draft.comments.filter(isWritten);

  async function judge() {
    const comment = asComment(draft, revision);
    if (!approved && !comment) throw new Error(words.sayWhy);
    await call("artifact_approve", { ...run, artifact_id: artifact, revision, approved, comment });
    discardDraft(draftKey);
    onJudged(revision);
    toast(approved ? words.approved : words.rejected);
  }

  return (
    <Dialog
      keepsText
      title={(approved ? words.approveTitle : words.rejectTitle)(revision)}
      description={approved ? words.approveHint : words.rejectHint}
      onClose={onClose}
      submit={{ label: approved ? words.approve : words.reject, danger: !approved, run: judge }}
    >
      <Field label={words.overall} note={approved || comments.length ? optional : undefined}>
        <TextArea value={draft.overall} onChange={({ target }) => changeDraft(draftKey, { overall: target.value })} />
      </Field>
      {comments.map((comment) => (
        <div key={comment.id} className="sent-comment">
          <div className="row">
            <span className="grow truncate mono muted">{placeOf(comment)}</span>
            {comment.revision !== revision && <span className="tag">{words.revision(comment.revision)}</span>}
            <IconButton
              small
              icon={X}
              label={words.removeComment}
              onClick={() => removeComment(draftKey, comment.id)}
            />
          </div>
          <p>{comment.text}</p>
        </div>
      ))}
      {approved && comments.length > 0 && <Notice tone="waiting">{words.notActedOn}</Notice>}
    </Dialog>
  );
}
