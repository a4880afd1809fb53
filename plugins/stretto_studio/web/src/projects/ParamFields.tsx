import type { Json, JsonObject, Result } from "../api/operations";
import { type Schema, SchemaForm } from "../ui";
import { useWords } from "./words";

type Param = Result<"pack_params">["params"][number];

/** What a run is started with: the values that were given, and "no" for an unticked box that needs an answer. */
export function valuesOf(params: Param[], given: JsonObject): JsonObject {
  const unticked = params.filter((param) => param.type === "boolean" && param.default === null);
  return { ...Object.fromEntries(unticked.map(({ name }) => [name, false])), ...given };
}

interface Props {
  params: Param[];
  value: JsonObject;
  onChange: (value: JsonObject) => void;
}

export function ParamFields({ params, value, onChange }: Props) {
  const words = useWords();
  if (!params.length) return null;
  const schema = {
    properties: Object.fromEntries(params.map((param) => [param.name, schemaOf(param)])),
    required: params.filter((param) => param.default === null).map(({ name }) => name),
  };
  return (
    <fieldset className="fieldset">
      <legend>{words.params}</legend>
      <SchemaForm schema={schema} value={value} onChange={onChange} />
    </fieldset>
  );
}

function schemaOf({ type, description, default: given }: Param): Schema {
  const fallback: Json = type === "boolean" ? String(given).toLowerCase() === "true" : given;
  const isOfText = !Array.isArray(fallback) || fallback.every((item) => typeof item === "string");
  return { type, description: description ?? undefined, default: fallback, items: isOfText ? { type: "string" } : {} };
}
