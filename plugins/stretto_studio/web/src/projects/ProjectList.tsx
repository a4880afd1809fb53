import "./projects.css";
import { Folder, FolderOpen, FolderPlus, Plus, SlidersHorizontal, Sparkles, Workflow } from "lucide-react";
import { useEffect } from "react";
import type { ProjectEntry } from "../api/operations";
import { isTurnOfRun, useQuery } from "../api/queries";
import { useTeam } from "../api/team";
import { isFailedRun, useWaiting } from "../board/inbox";
import { askForPack } from "../editor/NewPackDialog";
import { stateOfRun } from "../run/graph";
import { go, isOfProject, type Place, usePlace, useRun } from "../store";
import { Button, Empty, IconButton, Section, type State, StatusIcon } from "../ui";
import { askToAddProject } from "./dialogs";
import { askToStart } from "./starting";
import { useWords } from "./words";

export const useProjects = () =>
  useQuery("project_status", {}, (event) => isTurnOfRun(event) || event.type.startsWith("project.")).data?.projects;

/** Keeps the view, if it is one that a project has. */
const show = (change: Partial<Place>) =>
  go({ ...(!isOfProject(usePlace.getState()) && { view: "canvas" }), at: undefined, ...change });

export function ProjectList() {
  const words = useWords();
  const projects = useProjects();
  const current = usePlace((place) => place.project);
  // The list cannot tell, since it lags behind a project that has just been added.
  const isGone = useRun().error?.code === "unknown_project";
  useEffect(() => {
    if (!projects || (current && !isGone)) return;
    const others = projects.filter((entry) => entry.project !== current);
    const latest = others.toSorted((a, b) => (b.updatedAt ?? "").localeCompare(a.updatedAt ?? ""))[0];
    if (latest || current) go({ project: latest?.project, item: usePlace.getState().item }, { replace: true });
  }, [projects, current, isGone]);
  return (
    <Section
      title={words.projects}
      actions={<IconButton small icon={Plus} label={words.addProject} onClick={askToAddProject} />}
    >
      <ul className="plain-list">
        {projects?.map((entry) => (
          <Project key={entry.project} entry={entry} isCurrent={entry.project === current} />
        ))}
      </ul>
      {projects?.length === 0 && (
        <button className="item" onClick={askToAddProject}>
          <FolderPlus aria-hidden />
          {words.addProject}
        </button>
      )}
    </Section>
  );
}

function Project({ entry: { project, dir, status }, isCurrent }: { entry: ProjectEntry; isCurrent: boolean }) {
  // In place of a status, a project that cannot be read has an error's code.
  const isWaiting = useWaiting(project).some((item) => !isFailedRun(item));
  const state: State | undefined = isWaiting
    ? "waiting"
    : status === "active"
      ? "active"
      : status && !["completed", "cancelled"].includes(status)
        ? "failed"
        : undefined;
  return (
    <li>
      <button
        className="item"
        title={dir}
        aria-expanded={isCurrent}
        onClick={() => show({ project, context: undefined })}
      >
        {isCurrent ? <FolderOpen aria-hidden /> : <Folder aria-hidden />}
        <span className="grow truncate">{project}</span>
        {state && (!isCurrent || isWaiting) && <StatusIcon state={state} />}
      </button>
      {isCurrent && <Runs />}
    </li>
  );
}

function Runs() {
  const words = useWords();
  const { project, run } = useRun();
  const active = useQuery("project_status", { project_name: project! }).data;
  const isShown = usePlace(isOfProject);
  const waiting = new Set(useWaiting(project).map((item) => item.context));
  return (
    <ul className="plain-list project-runs">
      {Object.entries(active?.contexts ?? {})
        .reverse()
        .map(([context, status]) => (
          <li key={context}>
            <button
              className="item"
              aria-current={isShown && context === run?.context}
              onClick={() => show({ context: context === active?.context ? undefined : context })}
            >
              <StatusIcon state={stateOfRun(context === active?.context ? active : { status }, waiting.has(context))} />
              {context}
            </button>
          </li>
        ))}
      <li>
        <button className="item" onClick={() => askToStart({ kind: "iteration" })}>
          <Plus aria-hidden />
          <span className="muted">{words.newRun}</span>
        </button>
      </li>
      <li>
        <button className="item" onClick={() => go({ view: "settings", item: "project" })}>
          <SlidersHorizontal aria-hidden />
          <span className="muted">{words.setUp}</span>
        </button>
      </li>
    </ul>
  );
}

export function PackList() {
  const words = useWords();
  const chosen = usePlace((place) => place.project);
  const project_name = useProjects()?.find(({ project }) => project === chosen)?.project;
  const listed = useQuery("pack_list", { project_name }, ({ type }) => /^(project|repository)\./.test(type));
  const packs = listed.data?.packs.toSorted((a, b) => a.name.localeCompare(b.name));
  const open = usePlace((place) => place.view === "editor" && place.pack);
  return (
    <Section
      title={words.workflows}
      actions={<IconButton small icon={Plus} label={words.newWorkflow} onClick={() => askForPack()} />}
    >
      <ul className="plain-list">
        {packs?.map(({ name, description, faults }) => (
          <li key={name}>
            <button
              className="item"
              title={description ?? undefined}
              aria-current={name === open}
              onClick={() => go({ view: "editor", pack: name })}
            >
              <Workflow aria-hidden />
              <span className="grow truncate">{name}</span>
              {faults.length > 0 && <StatusIcon state="blocked" label={words.broken} />}
            </button>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Welcome() {
  const words = useWords();
  const { isLocal } = useTeam();
  if (useProjects()?.length !== 0) return null;
  return (
    <Empty icon={Sparkles} title={words.welcome} hint={isLocal && words.welcomeHint}>
      <Button variant="primary" onClick={askToAddProject}>
        {words.addProject}
      </Button>
      {isLocal && <Button onClick={() => askForPack()}>{words.newWorkflow}</Button>}
    </Empty>
  );
}
