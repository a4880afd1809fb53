import { useState } from "react";
import { call } from "../../api/client";
import type { JsonObject } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { PackField } from "../../projects/dialogs";
import { useDrives } from "../../run/driving";
import { usePlace } from "../../store";
import { Dialog, type Schema, SchemaForm, Section, useCommonWords } from "../../ui";
import { useProfiles } from "../common/models";
import { Failure } from "../common/parts";
import { isObject } from "../common/requests";
import { Avatar, type Role, useRoles } from "../common/roles";
import { useServers } from "../tools/servers";
import { Heading, Nothing, RowActions } from "./parts";
import { useSkills } from "./Skills";
import { useWords } from "./words";

type Bindings = Record<string, JsonObject>;

export function Roles() {
  const words = useWords();
  const project = usePlace((place) => place.project);
  return project ? <OfProject key={project} project={project} /> : <Nothing>{words.noProject}</Nothing>;
}

function OfProject({ project }: { project: string }) {
  const words = useWords();
  const [chosen, choose] = useState<string>();
  const written = useQuery("role_list", { project_name: project, workflow: chosen, as_written: true });
  const config = useQuery("config_get", { project_name: project });
  const present = useQuery("project_status", { project_name: project }).data;
  const kept = useRoles(project).data;
  const [editing, setEditing] = useState<Role>();
  const [own = {}, inForce = {}] = [config.data?.overrides.roles, config.data?.inForce.roles] as (
    Bindings | undefined
  )[];
  const roles = written.data?.roles as Role[] | undefined;
  const others = Object.keys(inForce).filter((id) => !roles?.some((role) => role.id === id));
  const isRunning = present?.status === "active" && kept?.workflow === written.data?.workflow;

  function row(role: Role) {
    const { agent = role.agent, model = role.model, queue, with: options, capabilities } = inForce[role.id] ?? {};
    const uses = Object.values(isObject(capabilities) ? capabilities : {}).map((use) => isObject(use) && use.tool);
    const facts = [agent, model, queue, options && words.fields.with, ...uses].filter(Boolean);
    const old = isRunning ? kept?.roles.find(({ id }) => id === role.id) : undefined;
    const unbind = () => call("config_set", { project_name: project, key: `roles.${role.id}` });
    return (
      <li key={role.id} className="line">
        <Avatar role={role.id} />
        <div className="grow">
          <h3>{role.id}</h3>
          <p className="muted small truncate">{role.description}</p>
          {old && (old.agent !== agent || old.model !== model) && (
            <p className="muted small">
              {words.runKeeps(present!.context!, [old.agent, old.model].filter(Boolean).join(", "))}
            </p>
          )}
        </div>
        <div className="chips role-facts">
          {facts.map((fact, index) => (
            <span key={index} className="tag">
              {String(fact)}
            </span>
          ))}
          {!facts.length && <span className="muted small">{words.unbound}</span>}
        </div>
        <RowActions
          name={role.id}
          onEdit={() => setEditing(role)}
          remove={own[role.id] && unbind}
          removal={words.unbind(role.id)}
        />
      </li>
    );
  }

  return (
    <>
      <Heading title={words.tabs.roles} hint={words.rolesHint(project)} />
      <PackField project={project} value={chosen ?? written.data?.workflow ?? ""} onChange={choose} />
      <Failure error={written.error ?? config.error} />
      <ul className="plain-list rows">{config.data && roles?.map(row)}</ul>
      {roles && others.length > 0 && (
        <Section title={words.otherBindings}>
          <ul className="plain-list rows">{others.map((id) => row({ id, capabilities: [] }))}</ul>
        </Section>
      )}
      {editing && (
        <BindingDialog
          project={project}
          role={editing}
          binding={own[editing.id] ?? {}}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}

function BindingDialog({
  project,
  role,
  binding,
  onClose,
}: {
  project: string;
  role: Role;
  binding: JsonObject;
  onClose: () => void;
}) {
  const words = { ...useCommonWords(), ...useWords() };
  const [{ capabilities, ...player }, setForm] = useState(binding);
  const uses = isObject(capabilities) ? capabilities : {};
  const named = (entries: { name: string }[] = []) => entries.map(({ name }) => name);
  const profiles = useProfiles().data?.models;
  // With no agent named, a chat with the role takes its model for a profile.
  const takesProfile = profiles && [undefined, "builtin"].includes((player.agent as string | undefined) ?? role.agent);
  const playing: Schema = {
    properties: {
      agent: { enum: Object.keys(useDrives(project)?.agents ?? {}) },
      model: { description: words.roleModelHint, ...(takesProfile ? { enum: named(profiles) } : { type: "string" }) },
      with: { type: "object", description: '{"run": ["./agent.sh"]}' },
    },
  };
  const use: Schema = {
    required: ["type", "tool"],
    properties: {
      type: { enum: ["skill", "mcp"] },
      tool: { type: "string", examples: named(useSkills(project).data?.skills) },
      server: { type: "string", examples: named(useServers(project).data?.servers) },
    },
  };

  function setUse(id: string, value: JsonObject) {
    const kept = Object.entries({ ...uses, [id]: value }).filter(([, one]) => isObject(one) && Object.keys(one).length);
    setForm({ ...player, capabilities: kept.length ? Object.fromEntries(kept) : undefined });
  }

  function save() {
    const value = { ...player, ...(capabilities !== undefined && { capabilities }) };
    return call("config_set", {
      project_name: project,
      key: `roles.${role.id}`,
      value: Object.keys(value).length ? value : undefined,
    });
  }

  return (
    <Dialog
      title={words.edit(role.id)}
      description={role.description}
      onClose={onClose}
      submit={{ label: words.save, run: save }}
    >
      <SchemaForm
        schema={playing}
        labels={words.fields}
        value={player}
        onChange={(next) => setForm({ ...next, capabilities })}
      />
      {role.capabilities.map(({ id }) => (
        <fieldset key={id} className="fieldset capability">
          <legend>{words.capability(id)}</legend>
          <SchemaForm
            schema={uses[id] ? use : { ...use, required: [] }}
            labels={words.fields}
            value={(uses[id] ?? {}) as JsonObject}
            onChange={(next) => setUse(id, next)}
          />
        </fieldset>
      ))}
    </Dialog>
  );
}
