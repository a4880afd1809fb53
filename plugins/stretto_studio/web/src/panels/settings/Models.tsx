import { Cpu, Plus } from "lucide-react";
import { useState } from "react";
import { call } from "../../api/client";
import type { JsonObject } from "../../api/operations";
import { refresh } from "../../api/queries";
import { Button, Dialog, type Schema, SchemaForm, StatusBadge, useCommonWords } from "../../ui";
import { type Profile, useProfiles } from "../common/models";
import { Failure } from "../common/parts";
import { isObject } from "../common/requests";
import { Heading, Nothing, RowActions } from "./parts";
import { useWords } from "./words";

export function Models() {
  const words = useWords();
  const { data, error } = useProfiles();
  const [editing, setEditing] = useState<{ profile?: Profile }>();
  return (
    <>
      <Heading title={words.tabs.models} hint={words.modelsHint}>
        {data && (
          <Button icon={Plus} onClick={() => setEditing({})}>
            {words.addModel}
          </Button>
        )}
      </Heading>
      <Failure error={error} plugin="models" />
      {data?.models.length === 0 && <Nothing>{words.noModels}</Nothing>}
      <ul className="plain-list rows">
        {data?.models.map((profile) => {
          const { name, api, model, baseUrl, keyEnv, keySet } = profile;
          return (
            <li key={name} className="line">
              <Cpu aria-hidden />
              <div className="grow">
                <div className="row">
                  <h3>{name}</h3>
                  {profile.default && <span className="tag">{words.isDefault}</span>}
                </div>
                <p className="muted small truncate">{[model, api, baseUrl].filter(Boolean).join(" · ")}</p>
              </div>
              {keyEnv && (
                <StatusBadge
                  plain
                  state={keySet ? "completed" : "warning"}
                  label={(keySet ? words.keySet : words.keyUnset)(keyEnv)}
                />
              )}
              <RowActions
                name={name}
                onEdit={() => setEditing({ profile })}
                remove={() => call("model_remove", { name }).then(() => refresh("model_list"))}
              />
            </li>
          );
        })}
      </ul>
      {editing && data && <ProfileDialog {...editing} {...data} onClose={() => setEditing(undefined)} />}
    </>
  );
}

const formOf = ({ api, model, baseUrl, keyEnv, contextWindow, prices, settings }: Profile): JsonObject => ({
  api,
  model,
  base_url: baseUrl,
  key_env: keyEnv,
  context_window: contextWindow,
  prices,
  settings: Object.keys(settings).length ? settings : undefined,
});

function ProfileDialog({
  profile,
  models,
  apis,
  onClose,
}: {
  profile?: Profile;
  models: Profile[];
  apis: string[];
  onClose: () => void;
}) {
  const words = { ...useCommonWords(), ...useWords() };
  const [before] = useState<JsonObject>(profile ? formOf(profile) : {});
  const [form, setForm] = useState(profile ? before : { api: apis.includes("openai") ? "openai" : apis[0] });
  const price: Schema = { type: "number", minimum: 0 };
  const schema: Schema = {
    required: ["name", "api", "model"],
    properties: {
      ...(!profile && { name: { type: "string" } }),
      api: { enum: apis },
      model: { type: "string" },
      base_url: { type: "string", description: words.baseUrlHint },
      key_env: { type: "string" },
      context_window: { type: "integer", minimum: 256 },
      prices: { type: "object", properties: { input: price, output: price }, required: ["input", "output"] },
      settings: { description: '{"temperature": 0.2, "max_tokens": 8000}' },
      ...(!profile?.default && { default: { type: "boolean", default: false } }),
    },
  };

  /** A key that was meant for the maker's endpoint does not follow the profile to another. */
  function onChange(next: JsonObject, key: string) {
    const leavesMaker =
      profile && key === "base_url" && !form.base_url && !before.base_url && form.key_env === before.key_env;
    setForm(leavesMaker ? { ...next, key_env: undefined } : next);
  }

  /** Only what was changed is sent, since a listed profile also shows values that it merely defaults to. */
  async function save() {
    if (!profile && models.some(({ name }) => name === form.name)) throw new Error(words.taken(String(form.name)));
    const changed = Object.keys({ ...before, ...form }).filter((key) => form[key] !== before[key]);
    if (changed.includes("base_url")) changed.push("key_env");
    const change: JsonObject = Object.fromEntries(changed.map((key) => [key, form[key] ?? null]));
    // Settings are laid over the present ones, so one that was removed must be named.
    const removed = Object.keys(profile?.settings ?? {}).map((key) => [key, null]);
    if (isObject(change.settings)) change.settings = { ...Object.fromEntries(removed), ...change.settings };
    await call("model_set", { ...change, name: String(change.name ?? profile?.name ?? "") });
    refresh("model_list");
  }

  return (
    <Dialog
      title={profile ? words.edit(profile.name) : words.addModel}
      onClose={onClose}
      submit={{ label: words.save, run: save }}
    >
      <SchemaForm schema={schema} labels={words.fields} value={form} onChange={onChange} />
    </Dialog>
  );
}
