import { useState } from "react";
import { call } from "../../api/client";
import { refresh } from "../../api/queries";
import { useTeam } from "../../api/team";
import { PackField } from "../../projects/dialogs";
import { useProjects } from "../../projects/ProjectList";
import { go, usePlace } from "../../store";
import { Button, Checkbox, Dialog, Field, Input, Notice, toast, useCommonWords } from "../../ui";
import { Commands } from "./Commands";
import { Heading, Nothing } from "./parts";
import { useWords } from "./words";

export function Project() {
  const words = useWords();
  const { isLocal } = useTeam();
  const name = usePlace((place) => place.project);
  const entry = useProjects()?.find(({ project }) => project === name);
  const [dialog, setDialog] = useState<"change" | "remove">();
  if (!entry) return <Nothing>{words.noProject}</Nothing>;
  const close = () => setDialog(undefined);
  return (
    <>
      <Heading title={entry.project} hint={words.projectHint}>
        <div className="row">
          {isLocal && <Button onClick={() => setDialog("change")}>{words.changeProject}</Button>}
          <Button variant="danger" onClick={() => setDialog("remove")}>
            {words.removeProject}
          </Button>
        </div>
      </Heading>
      <ul className="plain-list rows">
        {[
          [words.commandFolder, entry.dir],
          [words.workflow, entry.workflow],
        ].map(([label, value]) => (
          <li key={label} className="line project-fact">
            <h3>{label}</h3>
            <span className="grow mono muted wrap">{value}</span>
          </li>
        ))}
      </ul>
      <Commands key={entry.project} {...entry} />
      {dialog === "change" && <ChangeDialog {...entry} onClose={close} />}
      {dialog === "remove" && <RemoveDialog project={entry.project} onClose={close} />}
    </>
  );
}

function ChangeDialog({
  project,
  dir,
  workflow,
  onClose,
}: {
  project: string;
  dir: string;
  workflow: string;
  onClose: () => void;
}) {
  const words = { ...useCommonWords(), ...useWords() };
  const [form, setForm] = useState({ dir, workflow });
  const save = () =>
    call("project_update", {
      project_name: project,
      project_dir: form.dir === dir ? undefined : form.dir.trim(),
      workflow: form.workflow === workflow ? undefined : form.workflow,
    });
  return (
    <Dialog title={words.edit(project)} onClose={onClose} submit={{ label: words.save, run: save }}>
      <Field label={words.commandFolder} hint={words.moveHint}>
        <Input
          className="mono"
          required
          value={form.dir}
          onChange={({ target }) => setForm({ ...form, dir: target.value })}
        />
      </Field>
      <PackField project={project} value={form.workflow} onChange={(next) => setForm({ ...form, workflow: next })} />
    </Dialog>
  );
}

function RemoveDialog({ project, onClose }: { project: string; onClose: () => void }) {
  const words = { ...useCommonWords(), ...useWords() };
  const [erases, setErases] = useState(false);

  async function remove() {
    const { rescuedTo } = await call("project_unregister", { project_name: project, keep_data: !erases });
    if (rescuedTo) toast(words.rescued(rescuedTo), "waiting");
    // A log that is deleted has no last event to tell of that.
    refresh();
    go({ view: "board" });
  }

  return (
    <Dialog
      title={words.removeNamed(project)}
      description={words.removeHint}
      onClose={onClose}
      submit={{ label: words.remove, danger: true, run: remove }}
    >
      <Checkbox label={words.eraseRuns} checked={erases} onChange={({ target }) => setErases(target.checked)} />
      <Notice tone={erases ? "danger" : "neutral"}>{erases ? words.erasesHint : words.keepsHint}</Notice>
    </Dialog>
  );
}
