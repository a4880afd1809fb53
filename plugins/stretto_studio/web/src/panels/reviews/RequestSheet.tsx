import { useState } from "react";
import { call } from "../../api/client";
import { Field, Notice, TextArea, toast, useCommonWords, useKept } from "../../ui";
import { Arguments, EditDialog, isObject, type Request, type Settlement, spelledOut } from "../common/requests";
import { useWords as usePanelWords } from "../common/words";
import { Patch } from "../documents/Diff";
import { KeyButton, useOnce, useSeen } from "./verdicts";
import { useWords } from "./words";

/** The tool call that a request is about, if it is about one. */
export function callOf({ subject }: Request) {
  return typeof subject?.tool === "string" && isObject(subject.arguments)
    ? { tool: subject.tool, given: subject.arguments }
    : undefined;
}

export function RequestSheet({ project, request }: { project: string; request: Request }) {
  const words = { ...usePanelWords(), ...useCommonWords(), ...useWords() };
  const [comment, setComment] = useKept(project, request.id);
  const [isEditing, setEditing] = useState(false);
  const once = useOnce();
  const disabled = !useSeen();
  const asked = callOf(request);
  const editable = asked ?? (request.subject && { tool: request.id, given: request.subject });

  async function settle(settlement: Settlement) {
    await call("request_confirm", {
      project_name: project,
      request_id: request.id,
      comment: comment.trim() || undefined,
      ...settlement,
    });
    setComment("");
    toast(settlement.confirmed ? words.confirmed : words.declined);
  }

  return (
    <section className="view inbox-sheet">
      <header className="inbox-head">
        <div className="grow">
          <h2 className="truncate">{words.kinds[request.kind] ?? request.kind}</h2>
          <p className="muted small truncate">
            {[request.id, request.context, request.nodeId].filter(Boolean).join(" · ")}
          </p>
        </div>
        <div className="row">
          <KeyButton
            shortcut="R"
            variant="danger"
            disabled={disabled}
            run={() => once(() => settle({ confirmed: false }))}
          >
            {words.decline}
          </KeyButton>
          {editable && (
            <KeyButton shortcut="E" run={() => setEditing(true)}>
              {words.edit}
            </KeyButton>
          )}
          <KeyButton
            shortcut="A"
            variant="primary"
            disabled={disabled}
            run={() => once(() => settle({ confirmed: true }))}
          >
            {words.confirm}
          </KeyButton>
        </div>
      </header>
      <div className="scroll">
        <div className="page stack">
          {asked ? (
            <h3 className="mono wrap">{spelledOut(asked.tool)}</h3>
          ) : (
            <p className="wrap">{spelledOut(request.summary)}</p>
          )}
          {typeof request.subject?.warning === "string" && (
            <Notice tone="danger">{spelledOut(request.subject.warning)}</Notice>
          )}
          {request.kind === "unstable" && <Notice tone="neutral">{words.unstableHint}</Notice>}
          {editable && <Arguments value={editable.given} />}
          {request.detail && <Patch text={spelledOut(request.detail)} />}
          <Field label={words.reason} note={words.optional}>
            <TextArea value={comment} onChange={({ target }) => setComment(target.value)} />
          </Field>
        </div>
      </div>
      {isEditing && editable && (
        <EditDialog
          {...editable}
          onConfirm={(edited) => settle({ confirmed: true, edited })}
          onClose={() => setEditing(false)}
        />
      )}
    </section>
  );
}
