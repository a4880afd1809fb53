import { Trash2 } from "lucide-react";
import { useState } from "react";
import type { JsonObject } from "../api/operations";
import { Button, Dialog, Field, Input, type Schema, SchemaForm, TextArea, useCommonWords } from "../ui";
import { allArtifactsOf, type Draft, edit, save } from "./draft";
import { LABELS } from "./schemas";
import { useWords } from "./words";
import { isObject, siteAt, textsOf } from "./workflow";

interface RoleProps {
  draft: Draft;
  role?: string;
  onSaved?: (role: string) => void;
  onClose: () => void;
}

/** A role is a file of its own, which is written at once: the check reads it from there. */
export function RoleDialog({ draft: { saved }, role, onSaved, onClose }: RoleProps) {
  const words = useWords();
  const common = useCommonWords();
  const [id, setId] = useState(role ?? "");
  const [text, setText] = useState((role && saved.roles[role]) ?? "");

  async function run() {
    if (!role && Object.hasOwn(saved.roles, id.trim())) throw new Error(words.idTaken);
    await save({ [id.trim()]: text.endsWith("\n") ? text : `${text}\n` });
    onSaved?.(id.trim());
  }

  return (
    <Dialog
      wide
      title={role ?? words.newRole}
      description={words.roleHint}
      onClose={onClose}
      submit={saved.editable ? { label: common.save, run } : undefined}
    >
      {!role && (
        <Field label={words.fields.id!}>
          <Input required placeholder="reviewer" value={id} onChange={({ target }) => setId(target.value)} />
        </Field>
      )}
      <Field label={words.prompt}>
        <TextArea
          required
          readOnly={!saved.editable}
          className="mono role-text"
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
      </Field>
    </Dialog>
  );
}

const ARTIFACT: Schema = {
  properties: {
    format: { enum: ["md", "json", "html"], default: "md" },
    review: { type: "boolean", default: false },
    file: { type: "string" },
    living: { type: "boolean", default: false },
    ...LABELS,
  },
};

interface ArtifactProps {
  draft: Draft;
  artifact?: string;
  /** The key of a node that gets the new artifact as an output. */
  author?: string;
  onClose: () => void;
}

export function ArtifactDialog({ draft, artifact, author, onClose }: ArtifactProps) {
  const words = useWords();
  const common = useCommonWords();
  const known = isObject(draft.workflow.artifacts) ? draft.workflow.artifacts : {};
  const [id, setId] = useState(artifact ?? "");
  const [spec, setSpec] = useState(artifact && isObject(known[artifact]) ? known[artifact] : {});
  // What is left out here is as the base has it, so that is what the form must show as the default.
  const all = draft.workflow.extends && !Object.keys(spec).length ? draft.composed?.workflow.artifacts : undefined;
  const [base] = useState(artifact && isObject(all) && isObject(all[artifact]) ? all[artifact] : {});
  const fields = Object.entries(ARTIFACT.properties!).map(([key, field]) => [
    key,
    { ...field, default: base[key] ?? field.default },
  ]);

  function run() {
    const name = id.trim();
    if (!artifact && allArtifactsOf(draft).includes(name)) throw new Error(words.idTaken);
    edit((workflow) => {
      workflow.artifacts = { ...known, [name]: spec };
      const node = siteAt(workflow, author)?.node;
      if (node) node.outputs = [...textsOf(node.outputs), name];
    });
  }

  function remove() {
    edit((workflow) => void delete (workflow.artifacts as JsonObject)[id]);
    onClose();
  }

  return (
    <Dialog
      title={artifact ?? words.newArtifact}
      description={words.artifactHint}
      onClose={onClose}
      submit={draft.saved.editable ? { label: artifact ? words.apply : common.add, run } : undefined}
    >
      {!artifact && (
        <Field label={words.fields.id!}>
          <Input required placeholder="plan" value={id} onChange={({ target }) => setId(target.value)} />
        </Field>
      )}
      <fieldset className="bare-fieldset" disabled={!draft.saved.editable}>
        <SchemaForm
          schema={{ properties: Object.fromEntries(fields) }}
          labels={words.fields}
          value={spec}
          onChange={setSpec}
        />
      </fieldset>
      {artifact && artifact in known && draft.saved.editable && (
        <div>
          <Button small variant="danger" icon={Trash2} onClick={remove}>
            {common.remove}
          </Button>
        </div>
      )}
    </Dialog>
  );
}
