import "./editor.css";
import { Copy, Play, Plus, Redo2, TriangleAlert, Undo2 } from "lucide-react";
import { type PointerEvent, useEffect, useMemo, useState } from "react";
import { ApiError } from "../api/client";
import { Canvas } from "../canvas/Canvas";
import { layOut } from "../canvas/layout";
import { askToStart } from "../projects/starting";
import { showDetailsIfRoom } from "../shell/columns";
import { usePlace, useSide } from "../store";
import {
  attempt,
  Button,
  Empty,
  IconButton,
  isTyping,
  messageOf,
  Notice,
  StatusBadge,
  Tabs,
  toast,
  useCommonWords,
  useKeys,
  useSlips,
} from "../ui";
import { treesOf } from "./boxes";
import {
  check,
  type Draft,
  edit,
  hasTree,
  isUnsaved,
  load,
  redo,
  save,
  select,
  shown,
  slipsOf,
  undo,
  useDraft,
} from "./draft";
import { DragLayer, grab } from "./dragging";
import { removeSelected, stepSelected } from "./Inspector";
import { askForPack } from "./NewPackDialog";
import { Palette } from "./Palette";
import { useWords } from "./words";
import { isNode, move, setNeed, siteAt, type Tree } from "./workflow";

const CHECK_AFTER_MS = 200;

export function Editor() {
  const words = useWords();
  const pack = usePlace((place) => place.pack) ?? "";
  const project = usePlace((place) => place.project);
  const draft = useDraft();
  const [fault, setFault] = useState("");

  useEffect(() => {
    // The person may have been to a text editor.
    const look = () =>
      load(pack).then(
        () => setFault(""),
        (error) => setFault(messageOf(error)),
      );
    void look();
    showDetailsIfRoom();
    addEventListener("focus", look);
    return () => removeEventListener("focus", look);
  }, [pack, project]);

  if (draft && (draft.workflow.extends || isNode(draft.workflow[draft.tree]))) return <Workbench draft={draft} />;
  return (draft || fault) && <Empty icon={TriangleAlert} title={words.cannotOpen} hint={fault || words.noRoot} />;
}

function Workbench({ draft }: { draft: Draft }) {
  const words = useWords();
  const { workflow, saved, tree, problems } = draft;
  const [isOutdated, setOutdated] = useState(false);
  const drawn = shown(draft);
  const layout = useMemo(
    () => (isNode(drawn.workflow[tree]) ? layOut(treesOf(drawn)) : undefined),
    [workflow, tree, problems, saved, words],
  );

  useEffect(() => {
    const checking = new AbortController();
    const onError = (error: ApiError) => checking.signal.aborted || toast(messageOf(error), "danger");
    const timer = setTimeout(() => check(draft, checking.signal).catch(onError), problems ? CHECK_AFTER_MS : 0);
    return () => {
      clearTimeout(timer);
      checking.abort();
    };
  }, [workflow, saved.version]);

  async function trySave(): Promise<boolean> {
    // A field that takes effect when it is left must do so now.
    if (isTyping(document.activeElement)) document.querySelector<HTMLElement>(".canvas")?.focus();
    const [slip] = slipsOf(draft);
    if (slip) {
      showDetails(slip.key);
      toast(words.slipped(slip.label), "danger");
      return false;
    }
    try {
      if (saved.editable) await save();
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.code === "pack_changed") setOutdated(true);
      else toast(messageOf(error), "danger");
      return false;
    }
  }

  const removeFromCanvas = ({ target, repeat }: KeyboardEvent) =>
    !repeat && target instanceof Element && target.closest(".canvas") && removeSelected(drawn);

  useKeys(
    {
      "mod+s": trySave,
      "mod+z": undo,
      "mod+shift+z": redo,
      "mod+y": redo,
      delete: removeFromCanvas,
      backspace: removeFromCanvas,
      "alt+arrowup": () => stepSelected(drawn, "earlier"),
      "alt+arrowdown": () => stepSelected(drawn, "later"),
      "alt+arrowleft": () => stepSelected(drawn, "out"),
      "alt+arrowright": () => stepSelected(drawn, "in"),
    },
    ["mod+s"],
  );

  function onGrab(key: string, event: PointerEvent) {
    const { kind, title } = layout!.byKey.get(key)!.box;
    if (key !== tree) grab(event, { kind, title, moved: key, drop: (to) => edit((copy) => move(copy, key, to)) });
  }

  const reload = () => attempt(load(saved.pack, true).then(() => setOutdated(false)));
  return (
    <>
      <EditorBar draft={draft} trySave={trySave} />
      {isOutdated && (
        <div className="run-banners">
          <Notice
            tone="danger"
            actions={
              <Button small onClick={reload}>
                {words.reload}
              </Button>
            }
          >
            {words.outdated}
          </Notice>
        </div>
      )}
      <div className="workbench">
        {drawn.saved.editable && <Palette draft={draft} />}
        {!layout && problems && <Empty icon={TriangleAlert} title={words.cannotOpen} hint={problems[0]?.text} />}
        {layout && (
          <Canvas
            key={tree}
            layout={layout}
            selected={draft.selected}
            onSelect={show}
            {...(drawn.saved.editable && { onGrab, onNeeds })}
          >
            <DragLayer layout={layout} workflow={workflow} />
          </Canvas>
        )}
      </div>
    </>
  );
}

function show(key: string | undefined) {
  select(key);
  if (key) useSide.setState({ tab: "details" });
}

function showDetails(key: string | undefined) {
  select(key);
  useSide.setState({ tab: "details" });
}

function onNeeds(from: string, to: string, isNeeded: boolean) {
  edit((workflow) => setNeed(siteAt(workflow, to)!.node, siteAt(workflow, from)!.node.id, isNeeded));
}

function EditorBar({ draft, trySave }: { draft: Draft; trySave: () => Promise<boolean> }) {
  const words = useWords();
  const common = useCommonWords();
  const { saved, problems } = draft;
  const slips = slipsOf(draft, useSlips());
  const faults = slips.length + (problems?.filter((problem) => problem.isFault).length ?? 0);
  const count = slips.length + (problems?.length ?? 0);
  const hasEdits = isUnsaved(draft) || slips.length > 0;

  function showTree(tree: Tree) {
    if (hasTree(draft, tree)) select(undefined, tree);
    else edit((copy) => (copy[tree] = { type: "sequence", id: "patch", children: [] }));
  }

  async function run() {
    if (!hasEdits || (await trySave())) askToStart({ kind: "iteration", workflow: saved.pack });
  }

  return (
    <div className="toolbar editor-bar">
      <Tabs
        label={words.trees}
        value={draft.tree}
        onChange={showTree}
        tabs={[
          { id: "root" as Tree, label: words.mainTree },
          ...(hasTree(draft, "patchRoot") ? [{ id: "patchRoot" as Tree, label: words.patchTree }] : []),
        ]}
      />
      {!hasTree(draft, "patchRoot") && saved.editable && (
        <IconButton icon={Plus} label={words.addPatchTree} onClick={() => showTree("patchRoot")} />
      )}
      <span className="grow" />
      {problems && (
        <button onClick={() => showDetails(slips[0]?.key)}>
          <StatusBadge
            state={faults ? "failed" : count ? "warning" : "completed"}
            label={count ? words.problems(count) : words.noProblems}
          />
        </button>
      )}
      {saved.editable ? (
        <>
          <IconButton icon={Undo2} label={words.undo} disabled={!draft.past.length} onClick={undo} />
          <IconButton icon={Redo2} label={words.redo} disabled={!draft.future.length} onClick={redo} />
          <Button aria-disabled={!hasEdits} onClick={trySave}>
            {hasEdits ? common.save : words.saved}
          </Button>
        </>
      ) : (
        <Button icon={Copy} title={words.readOnly} onClick={() => askForPack(saved.pack)}>
          {words.editCopy}
        </Button>
      )}
      <Button variant="primary" icon={Play} disabled={faults > 0} onClick={run}>
        {words.run}
      </Button>
    </div>
  );
}
