import {
  ArrowDown,
  ArrowUp,
  FileText,
  IndentDecrease,
  IndentIncrease,
  Pencil,
  Plus,
  Trash2,
  UserRound,
  Workflow,
} from "lucide-react";
import { useEffect, useState } from "react";
import type { JsonObject } from "../api/operations";
import { useQuery } from "../api/queries";
import { ICONS } from "../canvas/boxes";
import { useWords as useCanvasWords } from "../canvas/words";
import { Button, Fold, forgetHiddenSlips, IconButton, Notice, SchemaForm, SlipScope } from "../ui";
import { kindOf, problemsAt } from "./boxes";
import { ArtifactDialog, RoleDialog } from "./dialogs";
import { allArtifactsOf, type Draft, edit, rolesOf, select, shown, useDraft, type Vocabulary } from "./draft";
import { NodeForm } from "./NodeForm";
import { DeletePackDialog, RenamePackDialog } from "./packDialogs";
import { COMPOSITION, definition, LABELS } from "./schemas";
import { useWords } from "./words";
import { freshId, isCore, listOf, move, remove, set, type Site, siteAt, sitesOf, stepFrom } from "./workflow";

const STEP_ICONS = { earlier: ArrowUp, later: ArrowDown, out: IndentDecrease, in: IndentIncrease };
type Step = keyof typeof STEP_ICONS;

export function stepSelected({ workflow, selected, saved }: Draft, step: Step): void {
  const to = saved.editable && selected && stepFrom(workflow, selected, step);
  if (to) edit((copy) => move(copy, selected, to));
}

export const removeSelected = ({ selected, saved }: Draft) =>
  saved.editable && selected && edit((workflow) => remove(workflow, selected));

export function Inspector() {
  const draft = useDraft();
  const vocabulary = useQuery("pack_schema", {}).data;
  if (!draft || !vocabulary) return null;
  const drawn = shown(draft);
  const site = siteAt(drawn.workflow, draft.selected);
  return (
    <div
      className="scroll"
      key={`${draft.saved.pack}/${site?.key}`}
      tabIndex={(site ? drawn : draft).saved.editable ? undefined : 0}
    >
      {site && drawn !== draft && draft.saved.editable && <Inherited draft={draft} site={site} />}
      <SlipScope root={[draft.saved.pack, site?.node.id ?? ""]}>
        {site ? <OfNode draft={drawn} site={site} vocabulary={vocabulary} /> : <OfWorkflow draft={draft} />}
      </SlipScope>
    </div>
  );
}

/** Starts an edit of an inherited node, which the person then finishes among the pack's changes. */
function Inherited({ draft, site: { node } }: { draft: Draft; site: Site }) {
  const words = useWords();
  const add = { type: "task", id: freshId(shown(draft).workflow, "task"), role: rolesOf(draft)[0] ?? "" };
  const edits: Record<keyof typeof words.changes, JsonObject> = {
    before: { before: node.id, add },
    after: { after: node.id, add },
    remove: { remove: node.id },
  };

  function start(change: JsonObject) {
    const where = draft.tree === "root" ? {} : ({ in: draft.tree } as JsonObject);
    edit((workflow) => set(workflow, "changes", [...listOf(workflow.changes), { ...change, ...where }]));
    select(undefined);
  }

  return (
    <div className="sheet-part stack">
      <p className="muted small">{words.inherited}</p>
      <div className="chips">
        {Object.entries(edits).map(([kind, change]) => (
          <Button key={kind} small onClick={() => start(change)}>
            {words.changes[kind as keyof typeof edits]}
          </Button>
        ))}
      </div>
    </div>
  );
}

function OfNode({ draft, site, vocabulary }: { draft: Draft; site: Site; vocabulary: Vocabulary }) {
  const words = useWords();
  const { kinds } = useCanvasWords();
  const { node } = site;
  const kind = kindOf(node);
  const Icon = ICONS[kind];
  const problems = problemsAt(draft.problems, site);
  useEffect(() => forgetHiddenSlips([draft.saved.pack, node.id]), [node]);
  return (
    <fieldset className="bare-fieldset" disabled={!draft.saved.editable}>
      <div className="sheet-head">
        <span className="sheet-icon">
          <Icon aria-hidden />
        </span>
        <h2 className="grow">{isCore(node) ? kinds[kind] : node.type}</h2>
        <div className="inspector-moves">
          {(Object.keys(STEP_ICONS) as Step[]).map((step) => (
            <IconButton
              key={step}
              small
              icon={STEP_ICONS[step]}
              label={words.steps[step]}
              disabled={!stepFrom(draft.workflow, site.key, step)}
              onClick={() => stepSelected(draft, step)}
            />
          ))}
          <IconButton small icon={Trash2} label={words.delete} onClick={() => removeSelected(draft)} />
        </div>
      </div>
      <p className="sheet-part muted small">
        {kind === "pattern" ? (definition(vocabulary, node.type)?.description ?? words.unknownNode) : words.about[kind]}
      </p>
      <NodeForm draft={draft} site={site} vocabulary={vocabulary} />
      {/* Last, and held to the bottom, so that the fields stay still as problems come and go. */}
      {problems.length > 0 && (
        <div className="stack inspector-problems">
          {problems.map((problem) => (
            <Notice key={problem.text} tone={problem.isFault ? "danger" : "running"}>
              {problem.cause}
            </Notice>
          ))}
        </div>
      )}
    </fieldset>
  );
}

function OfWorkflow({ draft }: { draft: Draft }) {
  const words = useWords();
  const [dialog, setDialog] = useState<{ kind: "role" | "artifact" | "rename" | "delete"; name?: string }>();
  const { workflow, saved, problems = [] } = draft;
  const drawn = shown(draft).workflow;
  const sites = [...sitesOf(drawn, draft.tree), ...sitesOf(drawn, draft.tree === "root" ? "patchRoot" : "root")];
  const schema = { properties: { description: LABELS.description, coordinator: { enum: rolesOf(draft) } } };
  const close = () => setDialog(undefined);
  const list = (kind: "role" | "artifact", names: string[], addLabel: string) => (
    <div className="chips">
      {names.map((name) => (
        <button key={name} className="tag" onClick={() => setDialog({ kind, name })}>
          {kind === "role" ? <UserRound aria-hidden /> : <FileText aria-hidden />}
          {name}
        </button>
      ))}
      {saved.editable && (
        <button className="tag" onClick={() => setDialog({ kind })}>
          <Plus aria-hidden />
          {addLabel}
        </button>
      )}
    </div>
  );
  return (
    <>
      <div className="sheet-head">
        <span className="sheet-icon">
          <Workflow aria-hidden />
        </span>
        <div className="grow">
          <h2>{saved.pack}</h2>
          <p className="muted small truncate" title={saved.file}>
            {saved.file.split(/[\\/]/).at(-1)}
          </p>
        </div>
        {saved.editable && !saved.project && (
          <div className="inspector-moves">
            <IconButton small icon={Pencil} label={words.renamePack} onClick={() => setDialog({ kind: "rename" })} />
            <IconButton small icon={Trash2} label={words.deletePack} onClick={() => setDialog({ kind: "delete" })} />
          </div>
        )}
      </div>
      <fieldset className="bare-fieldset sheet-part" disabled={!saved.editable}>
        <SchemaForm
          schema={schema}
          labels={words.fields}
          value={workflow}
          onChange={(next, key) => edit((copy) => set(copy, key, next[key]), key)}
        />
      </fieldset>
      {saved.project && <p className="sheet-part muted small">{words.shared}</p>}
      <Fold title={words.composition}>
        <fieldset className="bare-fieldset" disabled={!saved.editable}>
          <SchemaForm
            schema={COMPOSITION}
            labels={words.fields}
            value={workflow}
            onChange={(next, key) => edit((copy) => set(copy, key, next[key]), key)}
          />
        </fieldset>
      </Fold>
      <Fold title={words.roles}>{list("role", Object.keys(saved.roles), words.newRole)}</Fold>
      <Fold title={words.artifacts}>{list("artifact", allArtifactsOf(draft), words.newArtifact)}</Fold>
      {problems.length > 0 && (
        <Fold title={words.problems(problems.length)}>
          {problems.map((problem, index) => {
            const site = sites.find((one) => problemsAt([problem], one).length);
            return (
              <Notice
                key={index}
                tone={problem.isFault ? "danger" : "running"}
                actions={
                  site && (
                    <Button small onClick={() => select(site.key)}>
                      {words.show}
                    </Button>
                  )
                }
              >
                {site ? `${site.node.id}: ${problem.cause}` : problem.text}
              </Notice>
            );
          })}
        </Fold>
      )}
      {dialog?.kind === "rename" && <RenamePackDialog draft={draft} onClose={close} />}
      {dialog?.kind === "delete" && <DeletePackDialog draft={draft} onClose={close} />}
      {dialog?.kind === "role" && <RoleDialog draft={draft} role={dialog.name} onClose={close} />}
      {dialog?.kind === "artifact" && <ArtifactDialog draft={draft} artifact={dialog.name} onClose={close} />}
    </>
  );
}
