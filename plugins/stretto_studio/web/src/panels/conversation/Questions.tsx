import { type KeyboardEvent } from "react";
import { call } from "../../api/client";
import { useRun } from "../../store";
import { Button, StatusIcon, TextArea, useKept } from "../../ui";
import { type Request, useRequests } from "../common/requests";
import { Markdown } from "../documents/Markdown";
import { useOnce } from "../reviews/verdicts";
import { useWords } from "./words";

/** Enter sends, unless it ends an input method's composition; Shift+Enter breaks the line. */
export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>) {
  if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  event.currentTarget.form!.requestSubmit();
}

/** What the tasks' agents have asked, whichever program plays them. */
export function Questions({ project }: { project: string }) {
  const questions = useRequests(project)?.filter(({ kind }) => kind === "question") ?? [];
  return (
    <div className="stack questions" aria-live="polite">
      {questions.map((question) => (
        <Question key={question.id} project={project} question={question} />
      ))}
    </div>
  );
}

function Question({ project, question }: { project: string; question: Request }) {
  const words = useWords();
  const { status } = useRun();
  const [answer, setAnswer] = useKept(project, question.id);
  const once = useOnce();
  const role = status?.context === question.context && status.nodes?.find(({ id }) => id === question.nodeId)?.role;
  const send = () =>
    once(() =>
      call("question_answer", { project_name: project, question_id: question.id, answer }).then(() => setAnswer("")),
    );
  return (
    <form
      className="stack asking"
      data-tone="waiting"
      onSubmit={(event) => {
        event.preventDefault();
        if (answer.trim()) void send();
      }}
    >
      <div className="row">
        <StatusIcon state="waiting" />
        <h3 className="grow truncate">{words.asks(role || question.nodeId || words.assistant)}</h3>
        {role && <span className="muted small truncate">{question.nodeId}</span>}
      </div>
      <Markdown text={question.summary} />
      <div className="row asking-reply">
        <TextArea
          className="input-compact"
          aria-label={words.answerTo(question.id)}
          placeholder={words.answerPlaceholder}
          value={answer}
          onChange={({ target }) => setAnswer(target.value)}
          onKeyDown={submitOnEnter}
        />
        <Button type="submit" variant="primary" disabled={!answer.trim()}>
          {words.answer}
        </Button>
      </div>
    </form>
  );
}
