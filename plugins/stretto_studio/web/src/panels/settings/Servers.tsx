import { Plug, Plus } from "lucide-react";
import { useState } from "react";
import { call } from "../../api/client";
import type { JsonObject, Result } from "../../api/operations";
import { refresh, useQuery } from "../../api/queries";
import { usePlace } from "../../store";
import {
  attempt,
  Button,
  Dialog,
  Field,
  Input,
  Notice,
  type Schema,
  SchemaForm,
  Tabs,
  toast,
  useCommonWords,
} from "../../ui";
import { Failure } from "../common/parts";
import { isObject } from "../common/requests";
import { type Scope, ServerState, useServers } from "../tools/servers";
import { Heading, Nothing, RowActions } from "./parts";
import { useWords } from "./words";

type Config = Result<"mcp_config_get">;

// With other clients' spellings, which the file may have.
const ADDRESS_KEYS = ["url", "serverUrl", "httpUrl", "headers", "oauth"];
const PROGRAM_KEYS = ["command", "args", "env", "cwd"];
const TYPE_KEYS = ["type", "transport", "transportType"];

const addressOf = (entry: JsonObject) => entry.url ?? entry.serverUrl ?? entry.httpUrl;

async function store(scope: Scope, server: string, entry: JsonObject | null) {
  await call("mcp_config_set", { ...scope, server, entry });
  refresh("mcp_config_get", "tool_servers", "tool_list");
}

export function Servers() {
  const words = useWords();
  const project = usePlace((place) => place.project);
  const [whose, setWhose] = useState<"user" | "project">("user");
  const scope = { project_name: whose === "project" ? project : undefined };
  const { data, error } = useQuery("mcp_config_get", scope, () => false);
  const states = useServers(project).data?.servers;
  const [editing, setEditing] = useState<{ name?: string; entry: JsonObject }>();
  const [login, setLogin] = useState<{ name: string; url: string }>();
  const entries = Object.entries(data?.servers ?? {}).map(
    ([name, entry]) => [name, isObject(entry) ? entry : {}] as const,
  );
  const connect = (server: string) =>
    attempt(call("tool_list", { project_name: project, server })).then(() => refresh("tool_servers"));

  function endLogin() {
    void connect(login!.name);
    setLogin(undefined);
  }

  return (
    <>
      <Heading title={words.tabs.servers} hint={words.serversHint}>
        {data && !data.error && (
          <Button icon={Plus} onClick={() => setEditing({ entry: {} })}>
            {words.addServer}
          </Button>
        )}
      </Heading>
      {project && (
        <Tabs
          label={words.whose}
          value={whose}
          onChange={setWhose}
          tabs={[
            { id: "user", label: words.everywhere },
            { id: "project", label: project },
          ]}
        />
      )}
      <Failure error={error} plugin="mcp_client" />
      {data?.error ? (
        <Notice tone="danger">{data.error}</Notice>
      ) : (
        data && !entries.length && <Nothing>{words.noServers}</Nothing>
      )}
      <ul className="plain-list rows">
        {entries.map(([name, entry]) => {
          const server = states?.find((one) => one.name === name && one.source === "mcp");
          const fault = data!.faults[name] ?? (server?.state === "failed" && server.detail);
          const onServer = { ...scope, server: name };
          return (
            <li key={name}>
              <div className="line">
                <Plug aria-hidden />
                <div className="grow">
                  <h3>{name}</h3>
                  <p className="muted mono truncate">
                    {[addressOf(entry) ?? entry.command, entry.args].flat().join(" ")}
                  </p>
                </div>
                {server && <ServerState server={server} />}
                {!!entry.oauth && server?.state === "ready" && (
                  <Button
                    small
                    onClick={() =>
                      attempt(
                        call("mcp_logout", onServer).then(() => (toast(words.loggedOut), refresh("tool_servers"))),
                      )
                    }
                  >
                    {words.logOut}
                  </Button>
                )}
                {!!entry.oauth && server?.state !== "ready" && (
                  <Button
                    small
                    onClick={() => attempt(call("mcp_login", onServer).then(({ url }) => setLogin({ name, url })))}
                  >
                    {words.logIn}
                  </Button>
                )}
                {(server?.state === "idle" || server?.state === "failed") && (
                  <Button small onClick={() => connect(name)}>
                    {words.connect}
                  </Button>
                )}
                <RowActions
                  name={name}
                  onEdit={() => setEditing({ name, entry })}
                  remove={() => store(scope, name, null)}
                />
              </div>
              {fault && (
                <div className="line-body">
                  <Notice tone="danger">{fault}</Notice>
                </div>
              )}
            </li>
          );
        })}
      </ul>
      {data && <p className="muted mono wrap">{data.file}</p>}
      {editing && data && (
        <ServerDialog {...editing} scope={scope} config={data} onClose={() => setEditing(undefined)} />
      )}
      {login && (
        <Dialog title={words.logIn} description={words.logInHint} onClose={endLogin}>
          {/* The address is the server's to choose. */}
          <p className="muted mono wrap">{login.url}</p>
          {/^https?:\/\//i.test(login.url) && (
            <a href={login.url} target="_blank" rel="noopener noreferrer">
              {words.openLogin}
            </a>
          )}
        </Dialog>
      )}
    </>
  );
}

interface DialogProps {
  scope: Scope;
  config: Config;
  name?: string;
  entry: JsonObject;
  onClose: () => void;
}

function ServerDialog({ scope, config, name, entry, onClose }: DialogProps) {
  const words = { ...useCommonWords(), ...useWords() };
  const kindBefore = addressOf(entry) ? "address" : "program";
  const [kind, setKind] = useState<typeof kindBefore>(kindBefore);
  const [newName, setNewName] = useState("");
  const [form, setForm] = useState(entry);
  const lines: Schema = { type: "array", items: { type: "string" } };
  const variables: Schema = { description: words.variablesHint };
  const urlKey = ADDRESS_KEYS.slice(0, 3).find((key) => key in entry) ?? "url";
  const schema: Schema = {
    required: ["command", urlKey],
    properties: {
      ...(kind === "program"
        ? { command: { type: "string" }, args: lines, env: variables }
        : { [urlKey]: { type: "string" }, headers: variables, oauth: { description: words.oauthHint } }),
      timeout: { type: "number", default: 60 },
      askFirst: lines,
      disabled: { type: "boolean", default: false },
    },
  };

  function save() {
    if (!name && Object.hasOwn(config.servers, newName.trim())) throw new Error(words.taken(newName.trim()));
    const foreign = [...(kind === "program" ? ADDRESS_KEYS : PROGRAM_KEYS), ...(kind === kindBefore ? [] : TYPE_KEYS)];
    return store(
      scope,
      name ?? newName.trim(),
      Object.fromEntries(Object.entries(form).filter(([key]) => !foreign.includes(key))),
    );
  }

  return (
    <Dialog
      title={name ? words.edit(name) : words.addServer}
      onClose={onClose}
      submit={{ label: words.save, run: save }}
    >
      {!name && (
        <Field label={words.fields.name}>
          <Input required value={newName} onChange={({ target }) => setNewName(target.value)} />
        </Field>
      )}
      <Tabs
        label={words.transport}
        value={kind}
        onChange={setKind}
        tabs={(["program", "address"] as const).map((id) => ({ id, label: words.transports[id] }))}
      />
      <SchemaForm schema={schema} labels={words.fields} value={form} onChange={setForm} />
    </Dialog>
  );
}
