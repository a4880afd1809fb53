import type { JsonObject } from "../api/operations";
import { useQuery } from "../api/queries";
import { ICONS, type Kind } from "../canvas/boxes";
import { useWords as useCanvasWords } from "../canvas/words";
import { Section } from "../ui";
import { allArtifactsOf, rolesOf, type Draft, edit } from "./draft";
import { grab } from "./dragging";
import { patternsOf } from "./schemas";
import { useWords } from "./words";
import {
  type Destination,
  FLOATING,
  type FlowNode,
  freshId,
  holdsNodes,
  insert,
  lastWritten,
  siteAt,
  siteOf,
} from "./workflow";

interface Piece {
  kind: Kind;
  title: string;
  hint?: string;
  stem: string;
  keys: JsonObject & { type: string };
}

export function Palette({ draft }: { draft: Draft }) {
  const words = useWords();
  const { kinds } = useCanvasWords();
  const vocabulary = useQuery("pack_schema", {}).data;
  const roles = rolesOf(draft);
  const artifact = allArtifactsOf(draft).at(-1);
  const action = vocabulary && !("mcp.call" in vocabulary.actions) ? "command" : "mcp.call";
  const core = {
    task: { type: "task", role: roles[0] },
    tool: { type: "task", action },
    gate: {
      type: "gate",
      conditions: [artifact ? { type: "artifact_approved", artifact } : { type: "command", name: "test" }],
    },
    loop: { type: "loop", maxIterations: 3 },
    parallel: { type: "parallel", failStrategy: "wait-all", children: [] },
    sequence: { type: "sequence", children: [] },
  };
  const nodes = (Object.keys(core) as (keyof typeof core)[]).map((kind): Piece => ({
    kind,
    title: kinds[kind],
    hint: words.about[kind],
    stem: kind,
    keys: core[kind],
  }));
  const floating: Piece = {
    kind: "floating",
    title: words.floatingTask,
    hint: words.about.floating,
    stem: "escalate",
    keys: core.task,
  };
  const patterns = patternsOf(vocabulary).map(([type, schema]): Piece => ({
    kind: "pattern",
    title: type,
    hint: schema.description,
    stem: type,
    keys: { type, ...(schema.properties?.members && { members: roles.slice(0, 2) }) },
  }));
  return (
    <div className="palette" role="group" aria-label={words.palette}>
      <Section title={words.nodes}>
        {[...nodes, floating].map((piece) => (
          <PieceButton key={piece.stem} piece={piece} draft={draft} />
        ))}
      </Section>
      {patterns.length > 0 && (
        <Section title={words.patterns}>
          {patterns.map((piece) => (
            <PieceButton key={piece.stem} piece={piece} draft={draft} />
          ))}
        </Section>
      )}
      <p className="muted">{words.paletteHint}</p>
    </div>
  );
}

function PieceButton({ piece: { kind, title, hint, stem, keys }, draft }: { piece: Piece; draft: Draft }) {
  const Icon = ICONS[kind];

  function add(to: Destination) {
    edit((workflow) => {
      const { type, ...rest } = structuredClone(keys);
      const node: FlowNode = { type, id: freshId(workflow, stem), ...rest };
      insert(workflow, node, kind === "floating" ? { key: FLOATING, where: "inside" } : to);
      const artifact = kind === "gate" && lastWritten(workflow, siteOf(workflow, node)!);
      if (artifact) node.conditions = [{ type: "artifact_approved", artifact }];
      return node;
    });
  }

  function addAtSelection() {
    const { key, node } = siteAt(draft.workflow, draft.selected ?? draft.tree)!;
    add({ key, where: holdsNodes(node) ? "inside" : "after" });
  }

  return (
    <button
      className="item"
      title={hint}
      onClick={addAtSelection}
      onPointerDown={(event) => grab(event, { kind, title, drop: add })}
    >
      <Icon aria-hidden />
      <span className="truncate">{title}</span>
    </button>
  );
}
