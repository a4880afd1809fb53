import { LayoutDashboard, PanelLeft, PanelRight } from "lucide-react";
import { useConnection } from "../api/events";
import { Board } from "../board/Board";
import { useInbox } from "../board/inbox";
import { NotifyButton } from "../board/notifications";
import { Changes } from "../changes/Changes";
import { Editor } from "../editor/Editor";
import { Activity, AgentBar, Issues, ReviewInbox, Settings, Timeline, useInboxCount } from "../panels";
import { Welcome } from "../projects/ProjectList";
import { RunView } from "../run/RunView";
import { go, isOfProject as belongsToProject, RUN_VIEWS, usePlace, useRun } from "../store";
import { Button, Count, IconButton, Notice, Tabs } from "../ui";
import { Boundary } from "./Boundary";
import { toggleColumn, useColumns } from "./columns";
import { useWords } from "./words";

const VIEWS = {
  board: Board,
  canvas: RunView,
  changes: Changes,
  editor: Editor,
  reviews: ReviewInbox,
  issues: Issues,
  timeline: Timeline,
  activity: Activity,
  settings: Settings,
};

export function MiddleColumn() {
  const words = useWords();
  const view = usePlace((place) => place.view);
  const pack = usePlace((place) => place.pack);
  const isOffline = useConnection((state) => state === "offline");
  const { project, run, status } = useRun();
  const badges = {
    reviews: <Count value={useInboxCount()} tone="waiting" />,
    issues: <Count value={status?.openIssues} />,
  };
  const isOfProject = usePlace(belongsToProject);
  const waiting = useInbox().length;
  const hasLeft = useColumns((shown) => shown.left);
  const View = VIEWS[view];
  return (
    <main className="column-middle">
      <div className="toolbar shell-bar">
        <IconButton icon={PanelLeft} label={words.toggleLeft} onClick={() => toggleColumn("left")} />
        {!hasLeft && view !== "board" && (
          <Button
            variant="ghost"
            className="shell-board"
            icon={LayoutDashboard}
            aria-label={words.toBoard(waiting)}
            title={words.toBoard(waiting)}
            onClick={() => go({ view: "board" })}
          >
            <Count value={waiting} tone="waiting" />
          </Button>
        )}
        <h2 className="crumbs grow truncate">
          {isOfProject ? (project ?? "Stretto") : words.views[view]}
          {view === "editor" && <span>{pack}</span>}
          {isOfProject && run && <span>{run.context}</span>}
        </h2>
        {isOfProject && project && (
          <Tabs
            label={words.viewTabs}
            value={view}
            onChange={(next) => go({ view: next })}
            tabs={RUN_VIEWS.map((id) => ({ id, label: words.views[id], badge: badges[id as keyof typeof badges] }))}
          />
        )}
        {view === "board" ? (
          <NotifyButton />
        ) : (
          view !== "changes" && (
            <IconButton icon={PanelRight} label={words.toggleRight} onClick={() => toggleColumn("right")} />
          )
        )}
      </div>
      {isOffline && (
        <div className="shell-offline">
          <Notice tone="danger">{words.offline}</Notice>
        </div>
      )}
      <div className="view">
        <Boundary key={`${view}/${isOfProject ? project : pack}`}>
          {project || !isOfProject ? <View /> : <Welcome />}
        </Boundary>
      </div>
      {isOfProject && project && view !== "changes" && (
        <Boundary>
          <AgentBar />
        </Boundary>
      )}
    </main>
  );
}
