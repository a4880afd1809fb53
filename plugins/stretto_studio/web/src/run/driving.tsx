import { useState } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import { call } from "../api/client";
import type { InRun } from "../api/operations";
import { useQuery } from "../api/queries";
import { Dialog, Field, Input, Select } from "../ui";
import { useWords } from "./words";

// Neither can be an agent's name.
const NO_AGENT = "";
const EACH_ROLE = "*";

export interface Choice {
  agent: string;
  program: string;
  jobs: string;
  budget: string;
}

export const useLastChoice = create<Choice>()(
  persist(() => ({ agent: NO_AGENT, program: "", jobs: "", budget: "" }), { name: "stretto.agent" }),
);

// A drive's problems change with the run, and as its agents come and go.
const CHANGES_DRIVES = /^(studio\/drive|run\.|agent\.)/;

export const useDrives = (project?: string) =>
  useQuery("drive_status", project ? { project_name: project } : null, (event) => CHANGES_DRIVES.test(event.type)).data;

export async function drive(run: InRun, choice: Choice): Promise<void> {
  const { agent, program, jobs, budget } = choice;
  if (agent !== NO_AGENT) {
    await call("drive_start", {
      ...run,
      ...(agent !== EACH_ROLE && { agent, program }),
      jobs: jobs ? Number(jobs) : undefined,
      budget: budget ? Number(budget) : undefined,
    });
  }
  useLastChoice.setState(choice);
}

interface FieldsProps {
  project: string;
  choice: Choice;
  onChange: (choice: Choice) => void;
  allowsNone?: boolean;
}

export function AgentFields({ project, choice, onChange, allowsNone }: FieldsProps) {
  const words = useWords();
  const agents = useDrives(project)?.agents ?? {};
  const bind = (key: keyof Choice) => ({
    value: choice[key],
    onChange: ({ target }: { target: { value: string } }) =>
      onChange({ ...choice, ...(key === "agent" && { program: "" }), [key]: target.value }),
  });
  return (
    <>
      <Field label={words.agent}>
        <Select {...bind("agent")}>
          {allowsNone && <option value={NO_AGENT}>{words.noAgent}</option>}
          <option value={EACH_ROLE}>{words.eachRole}</option>
          {Object.keys(agents).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
      </Field>
      {agents[choice.agent] && (
        <Field label={words.program} hint={choice.agent === "command" && words.programHint}>
          <Input className="mono" required placeholder="./agent.sh --fast" {...bind("program")} />
        </Field>
      )}
      {choice.agent !== NO_AGENT && (
        <div className="field-pair">
          <Field label={words.jobs}>
            <Input type="number" min={1} max={256} placeholder="8" {...bind("jobs")} />
          </Field>
          <Field label={words.budget}>
            <Input type="number" min={0} step="any" placeholder={words.noBudget} {...bind("budget")} />
          </Field>
        </div>
      )}
    </>
  );
}

export function DriveDialog({ run, onClose }: { run: InRun; onClose: () => void }) {
  const words = useWords();
  const last = useLastChoice();
  const [choice, setChoice] = useState({ ...last, agent: last.agent || EACH_ROLE });
  return (
    <Dialog
      title={words.driveTitle}
      description={words.driveHint}
      onClose={onClose}
      submit={{ label: words.drive, run: () => drive(run, choice) }}
    >
      <AgentFields project={run.project_name} choice={choice} onChange={setChoice} />
    </Dialog>
  );
}
