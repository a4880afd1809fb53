import { Plus } from "lucide-react";
import { useEffect, useState } from "react";
import type { JsonObject } from "../api/operations";
import { refresh, useQuery } from "../api/queries";
import { Failure } from "../panels/common/parts";
import { shortName, useServers } from "../panels/tools/servers";
import { go, usePlace } from "../store";
import { Checkbox, Field, IconButton, Notice, SchemaForm, Select, SlipScope } from "../ui";
import { useWords } from "./words";
import { isObject, set } from "./workflow";

interface Props {
  params: JsonObject;
  /** `field` names what was typed in. */
  onChange: (params: JsonObject, field?: string) => void;
}

/** The tool of an `mcp.call`, and its arguments. Only the chosen server is started. */
export function ToolFields({ params, onChange }: Props) {
  const words = useWords();
  const project_name = usePlace((place) => place.project);
  const name = String(params.tool ?? "");
  const [picked, pick] = useState("");
  const [asJson, setAsJson] = useState(false);
  const server = name.split(".")[0] || picked;
  const servers = useServers(project_name).data?.servers.filter(({ source }) => source === "mcp");
  const isKnown = servers?.some((one) => one.name === server);
  const { data, error } = useQuery("tool_list", isKnown ? { project_name, server } : null, () => false);
  useEffect(() => refresh("tool_servers"), [data]);
  const fault = data?.servers.find((one) => one.name === server && one.state === "failed")?.detail;
  const tool = data?.tools.find((one) => one.name === name);
  const given = params.arguments ?? {};
  const hasForm = !!tool?.inputSchema.properties && isObject(given);

  function change(changes: JsonObject, field?: string) {
    const next = { ...params };
    for (const [key, value] of Object.entries(changes)) set(next, key, value);
    onChange(next, field);
  }

  function chooseServer(next: string) {
    pick(next);
    change({ tool: undefined, arguments: undefined });
  }

  function chooseTool(next: string) {
    const known = data?.tools.find((one) => one.name === next)?.inputSchema.properties;
    const kept = Object.entries(isObject(given) ? given : {}).filter(([key]) => !isObject(known) || key in known);
    change({ tool: next, arguments: kept.length ? Object.fromEntries(kept) : undefined });
  }

  const hasList = !!data?.tools.length;
  return (
    <>
      <Field label={words.server} hint={servers?.length === 0 && words.noServers}>
        <div className="row field-with-buttons">
          <Select value={server} onChange={({ target }) => chooseServer(target.value)}>
            {!isKnown && <option>{server}</option>}
            {servers?.map((one) => (
              <option key={one.name}>{one.name}</option>
            ))}
          </Select>
          <IconButton icon={Plus} label={words.addServer} onClick={() => go({ view: "settings", item: "servers" })} />
        </div>
      </Field>
      <Failure error={error} />
      {fault && <Notice tone="danger">{fault}</Notice>}
      {hasList ? (
        <Field label={words.fields.tool!} hint={tool?.description.slice(0, 300)}>
          <Select value={name} onChange={({ target }) => chooseTool(target.value)}>
            {!tool && <option>{name}</option>}
            {data.tools.map((one) => (
              <option key={one.name} value={one.name}>
                {shortName(one)}
              </option>
            ))}
          </Select>
        </Field>
      ) : (
        <SchemaForm
          schema={{ properties: { tool: { type: "string" } } }}
          labels={words.fields}
          value={params}
          onChange={onChange}
        />
      )}
      {hasForm && !asJson ? (
        <SlipScope name="arguments">
          <SchemaForm
            schema={tool.inputSchema}
            value={given}
            onChange={(next, key) =>
              change({ arguments: Object.keys(next).length ? next : undefined }, `arguments/${key}`)
            }
          />
        </SlipScope>
      ) : (
        <SchemaForm
          schema={{ properties: { arguments: {} } }}
          labels={words.fields}
          value={params}
          onChange={onChange}
        />
      )}
      {hasForm && <Checkbox label={words.asJson} checked={asJson} onChange={() => setAsJson(!asJson)} />}
    </>
  );
}
