import { Play, Plus } from "lucide-react";
import { useState } from "react";
import { call } from "../../api/client";
import type { Result } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { useTeam } from "../../api/team";
import {
  attempt,
  Button,
  CodeBlock,
  Dialog,
  Field,
  IconButton,
  Input,
  Notice,
  StatusBadge,
  toast,
  useCommonWords,
} from "../../ui";
import { Failure } from "../common/parts";
import { lineOf, wordsOf } from "./commandLine";
import { Heading, Nothing, RowActions } from "./parts";
import { useWords } from "./words";

type Command = { argv: string[]; folder: string; timeout?: number; junit?: string };
type Trial = Result<"command_try">["trials"][number];

export function Commands({ project, dir, workflow }: { project: string; dir: string; workflow: string }) {
  const words = useWords();
  const { data, error } = useQuery("config_get", { project_name: project });
  const missing = useQuery("config_get", { project_name: project, workflow }).data?.missingCommands ?? [];
  const [editing, setEditing] = useState<string>();
  const commands = (data?.inForce.commands ?? {}) as Record<string, Command>;
  const own = (data?.overrides.commands ?? {}) as object;
  const relative = ({ folder }: Command) =>
    `${folder}/`.replaceAll("\\", "/").startsWith(`${dir}/`.replaceAll("\\", "/"))
      ? folder.slice(dir.length + 1)
      : folder;
  const rows = new Map(Object.entries(commands).map(([name, one]) => [name, { ...one, folder: relative(one) }]));
  return (
    <>
      <Heading title={words.commands} hint={words.commandsHint}>
        <Button icon={Plus} onClick={() => setEditing("")}>
          {words.addCommand}
        </Button>
      </Heading>
      <Failure error={error} />
      {missing.map((name) => (
        <Notice
          key={name}
          tone="running"
          actions={
            <Button small onClick={() => setEditing(name)}>
              {words.setCommand}
            </Button>
          }
        >
          {words.lacksCommand(workflow, name)}
        </Notice>
      ))}
      {data && !rows.size && !missing.length && <Nothing>{words.noCommands}</Nothing>}
      <ul className="plain-list rows">
        {[...rows].map(([name, command]) => (
          <CommandRow
            key={JSON.stringify([name, command.argv, command.folder])}
            {...{ project, name, command }}
            isOwn={name in own}
            onEdit={() => setEditing(name)}
          />
        ))}
      </ul>
      {editing !== undefined && (
        <CommandDialog
          project={project}
          name={editing}
          command={rows.get(editing)}
          taken={[...rows.keys()]}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}

function CommandRow(props: { project: string; name: string; command: Command; isOwn: boolean; onEdit: () => void }) {
  const { project, name, command, isOwn, onEdit } = props;
  const words = useWords();
  const [trial, setTrial] = useState<Trial | "running">();
  const isCheck = useTeam().isLocal && /^(test|lint)(-|$)/.test(name);

  async function tryIt() {
    setTrial("running");
    setTrial((await attempt(call("command_try", { project_name: project, names: [name] })))?.trials[0]);
  }

  const remove = () => call("config_set", { project_name: project, key: `commands.${name}` });
  return (
    <li>
      <div className="line">
        <div className="grow">
          <h3>{name}</h3>
          <p className="mono muted wrap">{lineOf(command.argv)}</p>
          {command.folder && command.folder !== "." && (
            <p className="muted small wrap">{words.inFolder(command.folder)}</p>
          )}
        </div>
        {!isOwn && <span className="tag">{words.fromRepository}</span>}
        {trial === "running" && <StatusBadge state="active" />}
        {isCheck && trial !== "running" && <IconButton icon={Play} label={words.tryCommand(name)} onClick={tryIt} />}
        <RowActions name={name} onEdit={onEdit} remove={isOwn ? remove : undefined} />
      </div>
      {typeof trial === "object" && (
        <div className="stack command-trial" role="status">
          <Notice tone={trial.exitCode === 0 && !trial.problem ? "success" : "danger"}>
            {trial.problem ?? words.tried(trial.exitCode, trial.counts)}
          </Notice>
          {trial.exitCode !== 0 && trial.tail && <CodeBlock>{trial.tail}</CodeBlock>}
        </div>
      )}
    </li>
  );
}

interface DialogProps {
  project: string;
  /** Empty for one that the person is to name. */
  name: string;
  command?: Command;
  taken?: string[];
  onClose: () => void;
}

export function CommandDialog({ project, name, command, taken = [], onClose }: DialogProps) {
  const words = { ...useCommonWords(), ...useWords() };
  const [form, setForm] = useState({
    name,
    line: lineOf(command?.argv ?? []),
    folder: command?.folder ?? "",
    timeout: String(command?.timeout ?? ""),
    junit: command?.junit ?? "",
  });
  const bind = (key: keyof typeof form) => ({
    value: form[key],
    onChange: ({ target }: { target: { value: string } }) => setForm({ ...form, [key]: target.value }),
  });

  async function save() {
    const argv = wordsOf(form.line);
    if (typeof argv === "string") throw new Error(words[argv]);
    if (!name && taken.includes(form.name.trim())) throw new Error(words.taken(form.name.trim()));
    const { warnings = [] } = await call("config_set", {
      project_name: project,
      key: `commands.${form.name.trim()}`,
      value: argv,
      folder: form.folder.trim() || undefined,
      timeout: Number(form.timeout) || undefined,
      junit: form.junit.trim() || undefined,
      // It may name an environment that the studio's own process lacks.
      keep_path: true,
    });
    for (const warning of warnings) toast(warning, "waiting");
  }

  return (
    <Dialog
      title={name ? words.commandTitle(name) : words.addCommand}
      onClose={onClose}
      submit={{ label: words.save, run: save }}
    >
      {!name && (
        <Field label={words.fields.name}>
          <Input required suggestions={["test", "lint", "setup"]} {...bind("name")} />
        </Field>
      )}
      <Field label={words.commandLine} hint={words.commandLineHint}>
        <Input className="mono" required placeholder="npm test" {...bind("line")} />
      </Field>
      <div className="field-pair">
        <Field label={words.commandFolder}>
          <Input className="mono" placeholder="." {...bind("folder")} />
        </Field>
        <Field label={words.fields.timeout}>
          <Input type="number" min={1} step="any" {...bind("timeout")} />
        </Field>
      </div>
      <Field label={words.junit} note={words.optional}>
        <Input className="mono" placeholder="reports/*.xml" {...bind("junit")} />
      </Field>
    </Dialog>
  );
}
