import { Check, Pencil, X } from "lucide-react";
import { useState } from "react";
import type { Json, JsonObject, Result } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { Button, CodeBlock, Dialog, Field, TextArea } from "../../ui";
import { useWords } from "./words";

export type Request = Result<"request_list">["requests"][number];

export interface Settlement {
  confirmed: boolean;
  edited?: JsonObject;
  comment?: string;
}

export const useRequests = (project?: string) =>
  useQuery("request_list", project ? { project_name: project } : null).data?.requests;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Spells out the characters that could hide or reorder what a person is asked to allow. */
export const spelledOut = (text: string) =>
  text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Cf}]/gu, (found) => `\\u{${found.codePointAt(0)!.toString(16)}}`);

export const asText = (value: Json | undefined) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export function Arguments({ value }: { value: JsonObject }) {
  return (
    <dl className="arguments">
      {Object.entries(value).map(([name, given]) => (
        <div key={name}>
          <dt className="mono">{spelledOut(name)}</dt>
          <dd>
            <CodeBlock>{spelledOut(asText(given))}</CodeBlock>
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface EditProps {
  tool: string;
  given: JsonObject;
  onConfirm: (edited: JsonObject) => unknown;
  onClose: () => void;
}

export function EditDialog({ tool, given, onConfirm, onClose }: EditProps) {
  const words = useWords();
  const [text, setText] = useState(JSON.stringify(given, null, 2));

  function confirm() {
    const edited: unknown = JSON.parse(text);
    if (!isObject(edited)) throw new Error(words.notObject);
    return onConfirm(edited);
  }

  return (
    <Dialog wide title={words.editTitle(tool)} onClose={onClose} submit={{ label: words.confirmEdited, run: confirm }}>
      <Field label={words.arguments}>
        <TextArea className="mono" spellCheck={false} value={text} onChange={({ target }) => setText(target.value)} />
      </Field>
    </Dialog>
  );
}

/** A tool call that waits in a conversation. */
export function CallVerdict(props: { tool: string; given: JsonObject; settle: (settlement: Settlement) => unknown }) {
  const { tool, given, settle } = props;
  const words = useWords();
  const [isEditing, setEditing] = useState(false);
  return (
    <div className="row">
      <Button small variant="primary" icon={Check} onClick={() => settle({ confirmed: true })}>
        {words.confirm}
      </Button>
      <Button small icon={Pencil} onClick={() => setEditing(true)}>
        {words.edit}
      </Button>
      <Button small variant="danger" icon={X} onClick={() => settle({ confirmed: false })}>
        {words.decline}
      </Button>
      {isEditing && (
        <EditDialog
          {...{ tool, given }}
          onConfirm={(edited) => void settle({ confirmed: true, edited })}
          onClose={() => setEditing(false)}
        />
      )}
    </div>
  );
}
