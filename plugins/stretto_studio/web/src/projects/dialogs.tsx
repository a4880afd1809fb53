import { useState } from "react";
import { create } from "zustand";
import { type ApiError, call } from "../api/client";
import type { Status } from "../api/operations";
import { useQuery } from "../api/queries";
import { useTeam } from "../api/team";
import { CommandDialog } from "../panels/settings/Commands";
import { AgentFields, useLastChoice } from "../run/driving";
import { go, usePlace, useRun } from "../store";
import { Button, Checkbox, Dialog, Field, Input, Notice, Select, Tabs, TextArea, toast } from "../ui";
import { ParamFields, valuesOf } from "./ParamFields";
import { type StartRequest, startRun, useStartDialog } from "./starting";
import { useWords } from "./words";

const useAdding = create(() => ({ isOpen: false }));

export const askToAddProject = () => useAdding.setState({ isOpen: true });

/** A run that is asked for while there is no project waits for one to be added. */
export function ProjectDialogs() {
  const { asked } = useStartDialog();
  const { isOpen } = useAdding();
  const { project, status } = useRun();
  if (isOpen || (asked && !project)) return <AddDialog asked={asked} />;
  return asked && project && status && <StartDialog project={project} status={status} asked={asked} />;
}

export function PackField({
  project,
  value,
  onChange,
}: {
  project?: string;
  value: string;
  onChange: (pack: string) => void;
}) {
  const words = useWords();
  const packs = useQuery("pack_list", { project_name: project }).data?.packs;
  const chosen = packs?.find((pack) => pack.name === value);
  return (
    <Field label={words.workflow} hint={chosen?.faults[0] ?? chosen?.description}>
      <Select value={value} onChange={({ target }) => onChange(target.value)}>
        {!chosen && <option>{value}</option>}
        {packs?.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </Select>
    </Field>
  );
}

function AddDialog({ asked }: { asked?: StartRequest }) {
  const words = useWords();
  const [folder, setFolder] = useState("");
  const [typedName, setName] = useState<string>();
  const [workflow, setWorkflow] = useState(asked?.workflow ?? "dev");
  const name =
    typedName ??
    folder
      .trim()
      .split(/[\\/]/)
      .findLast(Boolean)
      ?.replace(/\.git$/, "") ??
    "";
  const [missing, setMissing] = useState<{ folder: string; isMade: boolean }>();
  const isMissing = missing?.folder === folder;
  const source = useTeam().member ? words.repository : words.folder;

  async function add() {
    const asked = {
      project_name: name.trim(),
      project_dir: folder.trim(),

      // The default gives way to a workflow that the repository names.
      workflow: workflow === "dev" ? undefined : workflow,
      make_folder: isMissing && missing.isMade,
    };
    const { project, created } = await call("project_init", asked).catch((error: ApiError) => {
      if (error.code === "not_found") setMissing({ folder, isMade: false });
      throw error;
    });
    if (!created) toast(words.exists(project), "waiting");
    go({ view: "canvas", project });
  }

  function close() {
    useAdding.setState({ isOpen: false });
    if (!usePlace.getState().project) useStartDialog.setState({ asked: undefined });
  }

  return (
    <Dialog
      title={words.addProject}
      description={source.description}
      onClose={close}
      submit={{ label: words.addProject, run: add }}
    >
      <Field label={source.label} hint={source.hint}>
        <Input
          className="mono"
          required
          placeholder={source.example}
          value={folder}
          onChange={({ target }) => setFolder(target.value)}
        />
      </Field>
      {isMissing && (
        <Checkbox
          label={words.makeFolder}
          checked={missing.isMade}
          onChange={({ target }) => setMissing({ folder, isMade: target.checked })}
        />
      )}
      <Field label={words.name}>
        <Input required value={name} onChange={({ target }) => setName(target.value)} />
      </Field>
      <PackField value={workflow} onChange={setWorkflow} />
    </Dialog>
  );
}

function StartDialog({ project, status, asked }: { project: string; status: Status; asked: StartRequest }) {
  const words = useWords();
  const [form, setForm] = useState({ ...asked, workflow: asked.workflow ?? status.workflow! });
  const [choice, setChoice] = useState(useLastChoice.getState);
  const iterations = Object.entries(status.contexts ?? {}).filter(([id]) => id.startsWith("iter-"));
  const [lastId, lastStatus] = iterations.at(-1) ?? [];
  const { isLocal } = useTeam();
  const isPatch = form.kind === "patch";
  const missing = useQuery("config_get", { project_name: project, workflow: form.workflow }).data?.missingCommands;
  const params = useQuery("pack_params", { project_name: project, workflow: form.workflow }).data?.params ?? [];
  const [setting, setSetting] = useState<string>();

  function start() {
    if (!form.request?.trim() && !form.issueId) throw new Error(words.noRequest);
    return startRun(project, { ...form, params: valuesOf(params, form.params ?? {}) }, choice);
  }

  return (
    <>
      <Dialog
        title={words.startTitle(project)}
        description={isPatch ? words.patchHint : words.iterationHint}
        onClose={() => useStartDialog.setState({ asked: undefined })}
        submit={{ label: words.start, run: start }}
      >
        {lastId && !form.issueId && (
          <Tabs
            label={words.kind}
            value={form.kind}
            onChange={(kind) => setForm({ ...form, kind })}
            tabs={[
              { id: "iteration", label: words.iteration },
              { id: "patch", label: words.patch },
            ]}
          />
        )}
        <Field label={words.request} hint={form.issueId && words.issue(form.issueId)}>
          <TextArea
            placeholder={words.requestPlaceholder}
            value={form.request ?? ""}
            onChange={({ target }) => setForm({ ...form, request: target.value })}
          />
        </Field>
        <PackField
          project={project}
          value={form.workflow}
          onChange={(workflow) => setForm({ ...form, workflow, params: {} })}
        />
        <ParamFields
          key={form.workflow}
          params={params}
          value={form.params ?? {}}
          onChange={(params) => setForm({ ...form, params })}
        />
        {missing?.map((name) => (
          <Notice
            key={name}
            tone="running"
            actions={
              <Button small onClick={() => setSetting(name)}>
                {words.setCommand}
              </Button>
            }
          >
            {words.noCommand(name)}
          </Notice>
        ))}
        <AgentFields allowsNone project={project} choice={choice} onChange={setChoice} />
        {isLocal && (
          <Checkbox
            label={words.worktree}
            checked={!!form.worktree}
            onChange={({ target }) => setForm({ ...form, worktree: target.checked, force: false })}
          />
        )}
        {!isPatch && !form.worktree && lastStatus === "active" && (
          <Checkbox
            required
            label={words.abandon(lastId!)}
            checked={!!form.force}
            onChange={({ target }) => setForm({ ...form, force: target.checked })}
          />
        )}
      </Dialog>
      {setting && <CommandDialog project={project} name={setting} onClose={() => setSetting(undefined)} />}
    </>
  );
}
