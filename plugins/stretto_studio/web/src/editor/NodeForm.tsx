import { Pencil, Plus } from "lucide-react";
import { useState } from "react";
import type { Json, JsonObject } from "../api/operations";
import { Checkbox, Field, Fold, IconButton, Input, type Schema, SchemaForm, Select } from "../ui";
import { ArtifactDialog, RoleDialog } from "./dialogs";
import { allArtifactsOf, type Draft, edit, rolesOf, type Vocabulary } from "./draft";
import { Conditions, Toggles } from "./pickers";
import { definition, formOfKeys, LABELS, pick } from "./schemas";
import { ToolFields } from "./ToolFields";
import { useWords } from "./words";
import {
  awaitable,
  canNeed,
  FLOATING,
  type FlowNode,
  isCore,
  isNode,
  isObject,
  isWithin,
  lastWritten,
  listOf,
  rename,
  set,
  type Site,
  siteAt,
  sitesOf,
  textsOf,
} from "./workflow";

interface Props {
  draft: Draft;
  site: Site;
  vocabulary: Vocabulary;
}

const SHARED_KEYS = ["id", "type", "name", "description", "$schema", "needs", "onFailed", "inputArtifacts", "outputs"];

/** Edits of one node. Typing in a field is one step of the history. */
function editorOf({ key }: Site) {
  const change = (apply: (node: FlowNode) => void, field?: string) =>
    edit((workflow) => apply(siteAt(workflow, key)!.node), field && `${key}/${field}`);
  return {
    change,
    put: (name: string, value: Json | undefined, field?: string) => change((node) => set(node, name, value), field),
  };
}

function Fields({ site, vocabulary, schema }: Omit<Props, "draft"> & { schema: Schema }) {
  const { put } = editorOf(site);
  return (
    <SchemaForm
      schema={schema}
      root={vocabulary.schema}
      labels={useWords().fields}
      value={site.node}
      onChange={(next, key) => put(key, next[key], key)}
    />
  );
}

export function NodeForm(props: Props) {
  const { draft, site, vocabulary } = props;
  const words = useWords();
  const { node } = site;
  const { change, put } = editorOf(site);
  const own = definition(vocabulary, node.type);
  const known = { vocabulary, artifacts: allArtifactsOf(draft), preset: lastWritten(draft.workflow, site) };
  const fields = (...keys: string[]) => <Fields {...props} schema={pick(own, keys, LABELS)} />;
  const jumpsIfUnmet = node.type === "gate" && !isNode(node.fail);
  const ownKeys = Object.keys(own?.properties ?? node).filter((key) => !SHARED_KEYS.includes(key));
  return (
    <>
      <div className="stack sheet-part">
        <IdField key={node.id} {...props} />
        {node.type === "task" && ("action" in node ? <ActionFields {...props} /> : <RoleField {...props} />)}
        {node.type === "task" && !("action" in node) && fields("brief")}
        {node.type === "loop" && fields("maxIterations")}
        {node.type === "parallel" && fields("failStrategy", "maxConcurrency", "minCompleted")}
        {(node.type === "parallel" || node.type === "sequence") && <EachField {...props} />}
        {!isCore(node) && (own ? fields(...ownKeys) : <Fields {...props} schema={formOfKeys(ownKeys)} />)}
        {canNeed(site) && (
          <Toggles
            label={words.fields.needs!}
            choices={awaitable(sitesOf(draft.workflow, draft.tree), site)}
            chosen={textsOf(node.needs)}
            onChange={(needs) => put("needs", needs)}
          />
        )}
      </div>
      {own?.properties?.outputs && <ArtifactFields {...props} />}
      {node.type === "gate" && (
        <Fold title={words.conditions}>
          <Conditions
            {...known}
            conditions={listOf(node.conditions)}
            onChange={(conditions, field) => change((gate) => void (gate.conditions = conditions), field)}
          />
        </Fold>
      )}
      {node.type === "loop" && (
        <Fold title={words.until}>
          <Conditions
            {...known}
            conditions={listOf(node.until)}
            onChange={(until, field) => put("until", until, field)}
          />
        </Fold>
      )}
      {jumpsIfUnmet && <HandlerFields {...props} handlerKey="fail" title={words.whenItFails} />}
      {(!jumpsIfUnmet || node.pass || node.onFailed) && (
        <HandlerFields
          {...props}
          handlerKey="onFailed"
          title={node.type === "gate" ? words.fields.onFailed! : words.whenItFails}
        />
      )}
      <Fold closed title={words.more}>
        {fields(
          "name",
          "description",
          ...(isCore(node) ? ["timeout", "beforeDispatch", "afterComplete"] : []),
          ...(node.each ? ["allowEmpty"] : []),
        )}
      </Fold>
    </>
  );
}

/** It takes effect when it is left, since what refers to the node is renamed with it. */
function IdField({ draft, site }: Props) {
  const words = useWords();
  const [typed, setTyped] = useState(String(site.node.id ?? ""));
  const id = typed.trim();
  const isTaken = sitesOf(draft.workflow, draft.tree).some((other) => other.key !== site.key && other.node.id === id);
  const commit = () => (id && !isTaken ? edit((workflow) => rename(workflow, site.key, id)) : setTyped(site.node.id));
  return (
    <Field label={words.fields.id!} hint={isTaken && words.idTaken}>
      <Input
        value={typed}
        aria-invalid={isTaken}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={commit}
        onKeyDown={({ key }) => key === "Enter" && commit()}
      />
    </Field>
  );
}

function RoleField({ draft, site }: Props) {
  const words = useWords();
  const [dialog, setDialog] = useState<{ role?: string }>();
  const role = String(site.node.role ?? "");
  const { put } = editorOf(site);
  return (
    <Field label={words.fields.role!}>
      <div className="row field-with-buttons">
        <Select value={role} onChange={({ target }) => put("role", target.value)}>
          {[...new Set([...rolesOf(draft), role])].map((one) => (
            <option key={one}>{one}</option>
          ))}
        </Select>
        <IconButton icon={Pencil} label={words.editRole} disabled={!role} onClick={() => setDialog({ role })} />
        <IconButton icon={Plus} label={words.newRole} onClick={() => setDialog({})} />
      </div>
      {dialog && (
        <RoleDialog
          draft={draft}
          role={dialog.role}
          onSaved={(saved) => put("role", saved)}
          onClose={() => setDialog(undefined)}
        />
      )}
    </Field>
  );
}

function ActionFields(props: Props) {
  const { site, vocabulary } = props;
  const words = useWords();
  const { change, put } = editorOf(site);
  const action = String(site.node.action);
  const keys = vocabulary.actions[action];
  const params = isObject(site.node.with) ? site.node.with : {};
  const picksTool = action === "mcp.call";

  function choose(next: string) {
    const kept = Object.entries(params).filter(([key]) => vocabulary.actions[next]?.includes(key) ?? true);
    change((node) => {
      node.action = next;
      set(node, "with", kept.length ? Object.fromEntries(kept) : undefined);
    });
  }

  return (
    <>
      <Field label={words.fields.action!}>
        <Select value={action} onChange={({ target }) => choose(target.value)}>
          {[...new Set([...Object.keys(vocabulary.actions), action])].map((one) => (
            <option key={one}>{one}</option>
          ))}
        </Select>
      </Field>
      {picksTool && (
        <ToolFields params={params} onChange={(next, field) => put("with", next, field && `with/${field}`)} />
      )}
      {keys ? (
        <SchemaForm
          schema={formOfKeys(
            [...keys, ...Object.keys(params)].filter((key) => !picksTool || !["tool", "arguments"].includes(key)),
          )}
          labels={words.fields}
          value={params}
          onChange={(next, key) => put("with", next, `with/${key}`)}
        />
      ) : (
        <Fields {...props} schema={{ properties: { with: {} } }} />
      )}
    </>
  );
}

/** Switches between `children`, and `each` with a `body`. */
function EachField(props: Props) {
  const words = useWords();
  const { node } = props.site;
  const { change } = editorOf(props.site);

  function toggle(group: FlowNode) {
    const inside = "each" in group ? [group.body ?? []].flat() : listOf(group.children);
    const body = inside.length > 1 ? { type: "sequence", id: `${group.id}-item`, children: inside } : inside[0];
    const next: JsonObject = "each" in group ? { children: inside } : { each: "", ...(body && { body }) };
    for (const key of ["children", "each", "body", "allowEmpty"]) delete group[key];
    Object.assign(group, next);
  }

  return (
    <>
      <Checkbox label={words.forEach} checked={"each" in node} onChange={() => change(toggle)} />
      {"each" in node && (
        <Field label={words.fields.each!}>
          <Input
            placeholder="plan.parts"
            value={String(node.each)}
            onChange={({ target }) => change((group) => void (group.each = target.value), "each")}
          />
        </Field>
      )}
    </>
  );
}

function ArtifactFields({ draft, site }: Props) {
  const words = useWords();
  const [isAdding, setAdding] = useState(false);
  const { put } = editorOf(site);
  const toggles = (key: string) => ({
    label: words.fields[key]!,
    choices: allArtifactsOf(draft),
    chosen: textsOf(site.node[key]),
    onChange: (names: string[]) => put(key, names),
  });
  return (
    <Fold title={words.artifacts}>
      <Toggles {...toggles("outputs")}>
        <button className="tag" onClick={() => setAdding(true)}>
          <Plus aria-hidden />
          {words.newArtifact}
        </button>
      </Toggles>
      <Toggles {...toggles("inputArtifacts")} />
      {isAdding && <ArtifactDialog draft={draft} author={site.key} onClose={() => setAdding(false)} />}
    </Fold>
  );
}

function HandlerFields({
  draft,
  site,
  vocabulary,
  handlerKey,
  title,
}: Props & { handlerKey: "fail" | "onFailed"; title: string }) {
  const words = useWords();
  const { put } = editorOf(site);
  const handler = site.node[handlerKey];
  const sites = sitesOf(draft.workflow, draft.tree);
  // A jump leads back, so only what starts no later than this node is offered.
  const earlier = sites.slice(0, sites.findIndex((other) => other.key === site.key) + 1).map((other) => other.node.id);
  const floating = sitesOf(draft.workflow, "root")
    .filter((other) => isWithin(other.key, FLOATING))
    .map((other) => other.node.id);
  const schema = pick(
    definition(vocabulary, "Handler"),
    isObject(handler) ? ["goto", "maxRetries", "onExhausted"] : ["goto"],
    { goto: { enum: earlier }, onExhausted: { enum: floating } },
  );
  return (
    <Fold title={title} closed={!handler && handlerKey === "onFailed"}>
      <SchemaForm
        schema={schema}
        labels={words.fields}
        value={isObject(handler) ? handler : {}}
        onChange={(next, key) =>
          put(
            handlerKey,
            next.goto ? { ...next, ...(!handler && { maxRetries: 2 }) } : undefined,
            `${handlerKey}/${key}`,
          )
        }
      />
    </Fold>
  );
}
