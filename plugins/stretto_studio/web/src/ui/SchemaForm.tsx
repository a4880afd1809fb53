import { useState } from "react";
import type { Json, JsonObject } from "../api/operations";
import { Checkbox, Field, Input, Select, TextArea } from "./fields";
import { SlipScope, useLeftSlip, useSlip } from "./slips";
import { useWords } from "./words";

/** As much of JSON Schema as a form can use. Whatever else a value is, it is edited as JSON. */
export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  anyOf?: Schema[];
  type?: string | string[];
  title?: string;
  description?: string;
  default?: Json;
  enum?: Json[];
  examples?: Json[];
  /** "multiline" asks for a text area. */
  format?: string;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface Props {
  schema: Schema;
  value: JsonObject;
  /** An emptied field is left out. Keys that the schema does not name are kept. */
  onChange: (value: JsonObject, key: string) => void;
  labels?: Record<string, string>;
  /** The schema that `$ref`s point into, if it is not this one. */
  root?: Schema;
  depth?: number;
}

// A schema may refer to itself.
const DEEPEST_FORM = 3;
const LONG_TEXT = /^(brief|content|text|body|prompt|description|code)$/;

export function SchemaForm({ schema, value, onChange, labels = {}, root = schema, depth = 0 }: Props) {
  const words = useWords();
  const { properties = {}, required = [] } = resolve(schema, root);

  function set(key: string, next: Json | undefined) {
    const changed = { ...value, [key]: next };
    if (next === undefined) delete changed[key];
    onChange(changed, key);
  }

  return (
    <div className="stack">
      {Object.entries(properties).map(([key, given]) => {
        const field = resolve(given, root);
        const [label, current, isRequired] = [labels[key] ?? key, value[key], required.includes(key)];
        const kind = kindOf(field, root, current);
        if (kind === "boolean") {
          const checked = Boolean(current ?? field.default);
          const toggled = !isRequired && !checked === field.default ? undefined : !checked;
          return (
            <Checkbox
              key={key}
              label={label}
              hint={field.description}
              checked={checked}
              onChange={() => set(key, toggled)}
            />
          );
        }
        if (kind === "object" && depth < DEEPEST_FORM) {
          return (
            <fieldset key={key} className="fieldset">
              <legend>{label}</legend>
              <SlipScope name={key}>
                <SchemaForm
                  schema={isRequired || current ? field : { ...field, required: [] }}
                  value={(current ?? {}) as JsonObject}
                  onChange={(inner) => set(key, Object.keys(inner).length ? inner : undefined)}
                  {...{ labels, root, depth: depth + 1 }}
                />
              </SlipScope>
            </fieldset>
          );
        }
        return (
          <Field
            key={key}
            label={label}
            hint={field.description}
            note={isRequired || !required.length ? undefined : words.optional}
          >
            <SlipScope name={key}>
              <Control
                label={label}
                kind={kind === "string" && LONG_TEXT.test(key) ? "multiline" : kind}
                schema={field}
                required={isRequired}
                value={current}
                onChange={(next) => set(key, next)}
              />
            </SlipScope>
          </Field>
        );
      })}
    </div>
  );
}

/** Follows `$ref`, and sees through "or null". */
function resolve(schema: Schema, root: Schema): Schema {
  const kinds = schema.anyOf?.filter((one) => one.type !== "null");
  const merged = { ...(kinds?.length === 1 && kinds[0]), ...schema };
  const target = root.$defs?.[merged.$ref?.replace("#/$defs/", "") ?? ""];
  return { ...target, ...merged };
}

function kindOf(schema: Schema, root: Schema, value: Json | undefined): string {
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : undefined;
  const holds = (test: boolean) => value == null || test;
  if (schema.enum) return "enum";
  if (type === "string" && holds(typeof value === "string")) return schema.format === "multiline" ? "multiline" : type;
  if ((type === "number" || type === "integer") && holds(typeof value === "number")) return type;
  if (type === "boolean") return type;
  if (type === "object" && schema.properties && holds(typeof value === "object" && !Array.isArray(value))) return type;
  const ofText = type === "array" && [resolve(schema.items ?? {}, root).type].flat().includes("string");
  const isLine = (item: Json) => typeof item === "string" && item !== "" && !item.includes("\n");
  return ofText && holds(Array.isArray(value) && value.every(isLine)) ? "lines" : "json";
}

interface ControlProps {
  kind: string;
  label: string;
  schema: Schema;
  required: boolean;
  value: Json | undefined;
  onChange: (value: Json | undefined) => void;
}

function Control({ kind, label, schema, required, value, onChange }: ControlProps) {
  const words = useWords();
  const fallback = schema.default == null || typeof schema.default === "object" ? undefined : String(schema.default);
  const listed = Array.isArray(schema.default) && schema.default.length > 0 ? schema.default : undefined;
  const shared = { required, placeholder: fallback, value: String(value ?? "") };
  switch (kind) {
    case "enum": {
      const choices = value == null || schema.enum!.includes(value) ? schema.enum! : [...schema.enum!, value];
      return (
        <Select
          required={required}
          value={shared.value}
          onChange={({ target }) => onChange(choices.find((one) => String(one) === target.value))}
        >
          {(!required || value == null) && <option value="">{fallback ? `(${fallback})` : words.unset}</option>}
          {choices.map((one) => (
            <option key={String(one)}>{String(one)}</option>
          ))}
        </Select>
      );
    }
    case "string":
      return (
        <Input
          {...shared}
          suggestions={schema.examples?.map(String)}
          onChange={({ target }) => onChange(target.value || undefined)}
        />
      );
    case "multiline":
      return <TextArea {...shared} onChange={({ target }) => onChange(target.value || undefined)} />;
    case "number":
    case "integer":
      return (
        <Input
          {...shared}
          type="number"
          step={kind === "integer" ? 1 : "any"}
          min={schema.minimum}
          max={schema.maximum}
          onChange={({ target }) => onChange(target.value ? target.valueAsNumber : undefined)}
        />
      );
    case "lines":
      return (
        <Parsed
          {...{ label, required, value, onChange }}
          placeholder={listed?.join("\n") ?? words.onePerLine}
          show={(lines) => (lines as string[]).join("\n")}
          parse={(text) => text.split("\n").filter(Boolean)}
        />
      );
    default: {
      const types = [schema.type ?? schema.anyOf?.flatMap((one) => one.type ?? "string") ?? "string"].flat();
      const takesWords = types.includes("string");
      return (
        <Parsed
          {...{ label, required, value, onChange }}
          placeholder={listed ? JSON.stringify(listed) : takesWords ? words.wordOrJson : "JSON"}
          show={(json) =>
            takesWords && typeof json === "string" && isPlain(json) ? json : JSON.stringify(json, null, 2)
          }
          parse={(text) => (takesWords && isPlain(text.trim()) ? text.trim() : JSON.parse(text))}
        />
      );
    }
  }
}

/** Text that is not JSON, and was not meant to be. */
const isPlain = (text: string) =>
  text === text.trim() && !/^([[{"]|(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)?$)/.test(text);

interface ParsedProps extends Pick<ControlProps, "label" | "required" | "value" | "onChange"> {
  placeholder: string;
  show: (value: Json) => string;
  parse: (text: string) => Json;
}

/** Text that stands for a value. It stays as it was typed for as long as the value is the one that it gave. */
function Parsed({ label, value, onChange, show, parse, ...rest }: ParsedProps) {
  const words = useWords();
  const left = useLeftSlip();
  const [typed, setTyped] = useState<{ text: string; gave?: string; isValid?: boolean } | undefined>(left);
  const draft = typed?.gave === JSON.stringify(value) ? typed : undefined;
  const fault = draft && !draft.isValid ? words.notJson : "";
  useSlip(draft && fault ? { label, text: draft.text, gave: draft.gave } : undefined);

  function onInput(text: string) {
    try {
      const next = text.trim() ? parse(text) : undefined;
      setTyped({ text, gave: JSON.stringify(next), isValid: true });
      onChange(next);
    } catch {
      setTyped({ text, gave: JSON.stringify(value), isValid: false });
    }
  }

  return (
    <>
      <TextArea
        {...rest}
        ref={(element) => element?.setCustomValidity(fault)}
        className="mono input-compact"
        spellCheck={false}
        aria-invalid={!!fault}
        value={draft?.text ?? (value == null ? "" : show(value))}
        onChange={({ target }) => onInput(target.value)}
      />
      {fault && <p className="field-fault">{fault}</p>}
    </>
  );
}
