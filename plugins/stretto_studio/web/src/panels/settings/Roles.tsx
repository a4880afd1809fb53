import { useState } from "react";
import { call } from "../../api/client";
import type { JsonObject } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { useDrives } from "../../run/driving";
import { usePlace } from "../../store";
import { Dialog, type Schema, SchemaForm, useCommonWords } from "../../ui";
import { useProfiles } from "../common/models";
import { Failure } from "../common/parts";
import { isObject } from "../common/requests";
import { Avatar, type Role, useRoles } from "../common/roles";
import { useServers } from "../tools/servers";
import { Heading, Nothing, RowActions } from "./parts";
import { useSkills } from "./Skills";
import { useWords } from "./words";

export function Roles() {
  const words = useWords();
  const project = usePlace((place) => place.project);
  const roles = useRoles(project);
  const config = useQuery("config_get", project ? { project_name: project } : null);
  const [editing, setEditing] = useState<Role>();
  const bindings = (config.data?.overrides.roles ?? {}) as Record<string, JsonObject>;
  if (!project) return <Nothing>{words.noProject}</Nothing>;
  return (
    <>
      <Heading title={words.tabs.roles} hint={words.rolesHint(project)} />
      <Failure error={roles.error ?? config.error} />
      <ul className="plain-list rows">
        {config.data &&
          roles.data?.roles.map((role) => {
            const { agent = role.agent, model = role.model, capabilities } = bindings[role.id] ?? {};
            const uses = Object.values(isObject(capabilities) ? capabilities : {}).map(
              (use) => isObject(use) && use.tool,
            );
            const facts = [agent, model, ...uses].filter(Boolean);
            return (
              <li key={role.id} className="line">
                <Avatar role={role.id} />
                <div className="grow">
                  <h3>{role.id}</h3>
                  <p className="muted small truncate">{role.description}</p>
                </div>
                {facts.map((fact, index) => (
                  <span key={index} className="tag">
                    {String(fact)}
                  </span>
                ))}
                {!facts.length && <span className="figure">{words.unbound}</span>}
                <RowActions name={role.id} onEdit={() => setEditing(role)} />
              </li>
            );
          })}
      </ul>
      {editing && (
        <BindingDialog
          project={project}
          role={editing}
          binding={bindings[editing.id] ?? {}}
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
  const playing: Schema = {
    properties: {
      agent: { enum: Object.keys(useDrives(project)?.agents ?? {}) },
      model: { type: "string", description: words.roleModelHint, examples: named(useProfiles().data?.models) },
      with: { description: '{"run": ["./agent.sh"]}' },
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
