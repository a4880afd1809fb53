import { MessageSquarePlus, X } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { call } from "../../api/client";
import type { InRun, Result } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { formatTime } from "../../i18n";
import { Button, IconButton, isTyping, Notice, Section, TextArea, toast } from "../../ui";
import { Failure } from "../common/parts";
import { Document, useHistory, useRevision } from "../documents/Document";
import { asComment, useDraft } from "./drafts";
import { Newer } from "./Newer";
import { useHighlights, usePassage } from "./selection";
import { KeyButton, useOnce, useSeen } from "./verdicts";
import { useWords } from "./words";

type PendingReview = Result<"review_list">["reviews"][number];

export function Review({ run, review }: { run: Required<InRun>; review: PendingReview }) {
  const words = useWords();
  const { artifactId: artifact, amendment } = review;
  // A verdict is on what the person has seen, so a newer revision never takes its place unasked.
  const [revision, setRevision] = useState(review.revision);
  const history = useHistory(run, artifact);
  const isRead = !!useRevision(run, artifact, revision).data;
  const isLater = amendment || review.revision > 1;
  const { redo = [], rejections = [] } =
    useQuery("review_read", isLater ? { ...run, artifact_id: artifact } : null, ({ type }) =>
      type.startsWith("artifact."),
    ).data ?? {};
  const { draft, change, discard } = useDraft(JSON.stringify([run.project_name, run.context, artifact]));
  const sheet = useRef<HTMLElement>(null);
  const passage = usePassage(sheet);
  const [ranges] = useState(() => new Map<number, Range>());
  const once = useOnce();
  const disabled = !useSeen() || !isRead || !history.data || revision !== review.revision;
  useHighlights(draft.comments.flatMap(({ id }) => ranges.get(id) ?? []));

  const judge = (approved: boolean, keep?: boolean) =>
    once(async () => {
      await call("artifact_approve", {
        ...run,
        artifact_id: artifact,
        revision,
        approved,
        keep,
        comment: asComment(draft),
      });
      discard();
      toast((approved ? words.approved : words.rejected)(artifact));
    });

  function addComment() {
    const id = Date.now();
    ranges.set(id, passage!.range);
    change({ comments: [...draft.comments, { id, quote: passage!.quote, text: "" }] });
    getSelection()!.removeAllRanges();
  }

  // Typing over a selected passage comments on it. The letter goes on into the field that opens.
  useEffect(() => {
    if (!passage) return;
    const onType = (event: globalThis.KeyboardEvent) => {
      const isLetter = (event.key.length === 1 && event.key !== " ") || event.key === "Process";
      if (!isLetter || event.ctrlKey || event.metaKey || event.altKey || isTyping(event.target)) return;
      event.stopPropagation();
      flushSync(addComment);
    };
    addEventListener("keydown", onType, true);
    return () => removeEventListener("keydown", onType, true);
  });

  /** Leaving a field gives the keys back to the verdict. */
  function onKeyDown({ key, ctrlKey, metaKey, nativeEvent }: KeyboardEvent) {
    if (!nativeEvent.isComposing && (key === "Escape" || (key === "Enter" && (ctrlKey || metaKey))))
      sheet.current!.querySelector("article")?.focus();
  }

  return (
    <>
      <section className="view inbox-sheet" ref={sheet}>
        <header className="inbox-head">
          <div className="grow">
            <h2 className="truncate">{artifact}</h2>
            <p className="muted small truncate">
              {words.revision(revision)} · {formatTime(review.submittedAt)}
            </p>
          </div>
          <div className="row">
            <KeyButton shortcut="R" variant="danger" disabled={disabled} run={() => judge(false)}>
              {words.reject}
            </KeyButton>
            {amendment && (
              <KeyButton shortcut="K" disabled={disabled} run={() => judge(true, true)}>
                {words.keep}
              </KeyButton>
            )}
            <KeyButton shortcut="A" variant="primary" disabled={disabled} run={() => judge(true)}>
              {amendment ? words.redo : words.approve}
            </KeyButton>
          </div>
        </header>
        <div className="stack inbox-notices">
          {revision !== review.revision && <Newer revision={review.revision} onShow={setRevision} />}
          {amendment && <Notice tone="accent">{words.amends(redo.join(", "))}</Notice>}
          <Failure error={history.error} />
        </div>
        {history.data && (
          <Document
            key={revision}
            {...{ run, artifact, revision }}
            revisions={history.data.revisions}
            changesFirst={amendment}
          />
        )}
        {passage && (
          <Button
            className="comment-button"
            icon={MessageSquarePlus}
            style={{ left: passage.x, top: passage.y }}
            onMouseDown={(event) => event.preventDefault()}
            onClick={addComment}
          >
            {words.comment}
          </Button>
        )}
      </section>
      <div className="inbox-comments" onKeyDown={onKeyDown}>
        <Section title={words.comments}>
          <div className="stack">
            {rejections.map(({ revision, comment }) => (
              <div key={revision} className="earlier-comment small">
                <strong>{words.rejectedWith(revision)}</strong>
                <p className="wrap">{comment.trim()}</p>
              </div>
            ))}
            {draft.comments.map(({ id, quote, text }) => (
              <div key={id} className="comment">
                <div className="row">
                  <blockquote className="grow">{quote}</blockquote>
                  <IconButton
                    small
                    icon={X}
                    label={words.removeComment}
                    onClick={() => change({ comments: draft.comments.filter((one) => one.id !== id) })}
                  />
                </div>
                <TextArea
                  className="input-compact"
                  autoFocus={ranges.has(id)}
                  aria-label={words.commentOn(quote)}
                  value={text}
                  onChange={({ target }) =>
                    change({
                      comments: draft.comments.map((one) => (one.id === id ? { ...one, text: target.value } : one)),
                    })
                  }
                />
              </div>
            ))}
            <TextArea
              aria-label={words.overall}
              placeholder={words.overall}
              value={draft.overall}
              onChange={({ target }) => change({ overall: target.value })}
            />
            <p className="muted small">{words.howToComment}</p>
          </div>
        </Section>
      </div>
    </>
  );
}
