import { Trash2 } from "lucide-react";
import { useState } from "react";
import type { JsonObject } from "../api/operations";
import { Button, Dialog, Field, Input, type Schema, SchemaForm, TextArea, useCommonWords } from "../ui";
import { allArtifactsOf, type Draft, edit, save } from "./draft";
import { LABELS } from "./schemas";
import { useWords } from "./words";
import { isObject, renameRole, siteAt, textsOf } from "./workflow";

interface RoleProps {
  draft: Draft;
  role?: string;
  onSaved?: (role: string) => void;
  onClose: () => void;
}

/** A role is a file of its own, which is written at once: the check reads it from there. */
export function RoleDialog({ draft: { saved, workflow }, role, onSaved, onClose }: RoleProps) {
  const words = useWords();
  const common = useCommonWords();
  const [id, setId] = useState(role ?? "");
  const [text, setText] = useState((role && saved.roles[role]) ?? "");
  const [isDeleting, setDeleting] = useState(false);
  const isOwn = !!role && Object.hasOwn(saved.roles, role) && saved.editable;
  const isUsed = isOwn && renameRole(structuredClone(workflow), role, role);

  async function run() {
    const name = id.trim();
    if (name !== role && Object.hasOwn(saved.roles, name)) throw new Error(words.idTaken);
    const written = { [name]: text.endsWith("\n") ? text : `${text}\n` };
    if (isOwn && name !== role) {
      const renamed = structuredClone(workflow);
      await save({ ...written, [role]: null }, renameRole(renamed, role, name) ? renamed : undefined);
    } else await save(written);
    onSaved?.(name);
  }

  if (isDeleting && role) {
    const submit = { label: words.deleteIt, danger: true, run: () => save({ [role]: null }) };
    return (
      <Dialog
        key="delete"
        title={words.deleteNamed(role)}
        description={words.deleteRoleHint}
        {...{ onClose, submit }}
      />
    );
  }

  return (
    <Dialog
      wide
      title={role ?? words.newRole}
      description={words.roleHint}
      onClose={onClose}
      submit={saved.editable ? { label: common.save, run } : undefined}
    >
      {(!role || isOwn) && (
        <Field label={words.fields.id!} hint={isUsed && id.trim() !== role && words.renameRoleHint}>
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
      {isOwn && (
        <div className="row">
          <Button small variant="danger" icon={Trash2} disabled={isUsed} onClick={() => setDeleting(true)}>
            {words.deleteIt}
          </Button>
          {isUsed && <span className="muted small">{words.roleInUse}</span>}
        </div>
      )}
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
