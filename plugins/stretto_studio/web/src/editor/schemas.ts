/** The forms of the inspector, cut from the format's own schema and told of the pack's roles and artifacts. */
import type { JsonObject } from "../api/operations";
import type { Schema } from "../ui";
import type { Vocabulary } from "./draft";
import { isObject } from "./workflow";

const TEXT: Schema = { type: "string" };
const PATTERN = "Pattern-";

// A provider names its keys and no more. These are the forms of the usual ones; any other is edited as JSON.
const USUAL_KEYS: Record<string, Schema> = {
  tool: TEXT,
  name: TEXT,
  artifact: TEXT,
  run: { type: "array", items: TEXT },
  args: { type: "array", items: TEXT },
  timeout: { type: "number", minimum: 0 },
  repeatable: { type: "boolean", default: false },
};

export const artifactsOf = (workflow: JsonObject) =>
  isObject(workflow.artifacts) ? Object.keys(workflow.artifacts) : [];

export const patternsOf = (vocabulary?: Vocabulary) =>
  Object.entries(vocabulary?.schema.$defs ?? {}).flatMap(([name, schema]) =>
    name.startsWith(PATTERN) ? [[name.slice(PATTERN.length), schema] as const] : [],
  );

/** The definition of a node type, or of anything else by its name in the schema. */
export function definition({ schema }: Vocabulary, type: string): Schema | undefined {
  return schema.$defs?.[PATTERN + type] ?? schema.$defs?.[type.charAt(0).toUpperCase() + type.slice(1)];
}

/** These of its keys, in this order. */
export function pick(schema: Schema | undefined, keys: string[], changes: Record<string, Schema> = {}): Schema {
  const known = { ...schema?.properties, ...changes };
  return {
    type: "object",
    properties: Object.fromEntries(keys.flatMap((key) => (known[key] ? [[key, known[key]]] : []))),
  };
}

export const formOfKeys = (keys: string[]): Schema => ({
  type: "object",
  properties: Object.fromEntries(keys.map((key) => [key, USUAL_KEYS[key] ?? {}])),
});

export const LABELS = { name: TEXT, description: TEXT };

export const COMPOSITION: Schema = { properties: { extends: TEXT, changes: {}, params: {}, requires: {} } };

export function conditionForm(vocabulary: Vocabulary, condition: JsonObject, artifacts: string[]): Schema {
  const type = String(condition.type);
  if (!type.startsWith("artifact_"))
    return formOfKeys(vocabulary.conditions[type] ?? Object.keys(condition).filter((key) => key !== "type"));
  // A pattern declares artifacts of its own, so the list only suggests.
  const artifact: Schema = { type: "string", examples: artifacts };
  const keys = type === "artifact_field" ? ["artifact", "field", "operator", "value"] : ["artifact"];
  return pick(definition(vocabulary, "FieldCondition"), keys, { artifact });
}
