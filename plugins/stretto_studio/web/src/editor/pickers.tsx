import { Check, Plus, X } from "lucide-react";
import { type ReactNode, useId } from "react";
import type { Json, JsonObject } from "../api/operations";
import { Button, IconButton, SchemaForm, Select, SlipScope, useCommonWords } from "../ui";
import type { Vocabulary } from "./draft";
import { conditionForm } from "./schemas";
import { useWords } from "./words";
import { isObject, listOf } from "./workflow";

interface TogglesProps {
  label: string;
  choices: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
  children?: ReactNode;
}

/** Any number of a few names. */
export function Toggles({ label, choices, chosen, onChange, children }: TogglesProps) {
  const id = useId();
  if (!choices.length && !chosen.length && !children) return null;
  return (
    <div className="field" role="group" aria-labelledby={id}>
      <span id={id} className="field-label">
        {label}
      </span>
      <div className="chips">
        {[...new Set([...choices, ...chosen])].map((name) => {
          const isOn = chosen.includes(name);
          return (
            <button
              key={name}
              className="tag"
              aria-pressed={isOn}
              onClick={() => onChange(isOn ? chosen.filter((one) => one !== name) : [...chosen, name])}
            >
              {isOn && <Check aria-hidden />}
              {name}
            </button>
          );
        })}
        {children}
      </div>
    </div>
  );
}

interface ConditionsProps {
  conditions: Json[];
  /** `field` names what was typed in, if that is all that changed. */
  onChange: (conditions: Json[], field?: string) => void;
  vocabulary: Vocabulary;
  artifacts: string[];
  /** The one that a new condition is about. */
  preset?: string;
  isSingle?: boolean;
}

const CORE_CONDITIONS = ["artifact_approved", "artifact_exists", "artifact_field", "any", "not"];

export function Conditions({ conditions, onChange, isSingle, ...known }: ConditionsProps) {
  const words = useWords();
  const { remove } = useCommonWords();
  const types = [...CORE_CONDITIONS, ...Object.keys(known.vocabulary.conditions)];

  function fresh(type: string, old: JsonObject = {}): JsonObject {
    const artifact = old.artifact ?? known.preset ?? known.artifacts.at(-1);
    if (type === "any") return { type, conditions: [old] };
    if (type === "not") return { type, condition: old };
    if (type === "artifact_field") return { type, artifact, operator: "eq" };
    return type.startsWith("artifact_") ? { type, artifact } : { type };
  }

  return (
    <>
      {conditions.map((condition, index) => {
        if (!isObject(condition)) return null;
        const type = String(condition.type);
        const change = (next: JsonObject, field?: string) =>
          onChange(conditions.with(index, next), field && `${index}/${field}`);
        return (
          <SlipScope key={index} name={String(index)}>
            <div className="stack condition">
              <div className="row">
                <Select
                  aria-label={words.condition}
                  value={type}
                  onChange={({ target }) => change(fresh(target.value, condition))}
                >
                  {[...new Set([...types, type])].map((one) => (
                    <option key={one} value={one}>
                      {words.conditionTypes[one] ?? one}
                    </option>
                  ))}
                </Select>
                {!isSingle && (
                  <IconButton icon={X} label={remove} onClick={() => onChange(conditions.toSpliced(index, 1))} />
                )}
              </div>
              {type === "any" ? (
                <Conditions
                  {...known}
                  conditions={listOf(condition.conditions)}
                  onChange={(inner, field) => change({ ...condition, conditions: inner }, field)}
                />
              ) : type === "not" ? (
                <Conditions
                  {...known}
                  isSingle
                  conditions={[condition.condition ?? {}]}
                  onChange={([inner], field) => change({ ...condition, condition: inner }, field)}
                />
              ) : (
                <SchemaForm
                  schema={conditionForm(known.vocabulary, condition, known.artifacts)}
                  labels={words.fields}
                  value={condition}
                  onChange={change}
                />
              )}
            </div>
          </SlipScope>
        );
      })}
      {!isSingle && (
        <div>
          <Button small icon={Plus} onClick={() => onChange([...conditions, fresh("artifact_approved")])}>
            {words.addCondition}
          </Button>
        </div>
      )}
    </>
  );
}
