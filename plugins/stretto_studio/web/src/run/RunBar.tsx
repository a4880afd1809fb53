import { Ban, Pause, Play, ShieldCheck, Square, Zap } from "lucide-react";
import { useState } from "react";
import { call } from "../api/client";
import type { InRun, Status } from "../api/operations";
import { useWaiting } from "../board/inbox";
import { isChecked, useMarkOf } from "../canvas/BasisBadge";
import { formatCost } from "../i18n";
import { attempt, Button, Dialog, IconButton, StatusBadge } from "../ui";
import { DriveDialog, useDrives } from "./driving";
import { stateOfRun } from "./graph";
import { useWords } from "./words";

export function RunBar({ run, status }: { run: Required<InRun>; status: Status }) {
  const words = useWords();
  const [dialog, setDialog] = useState<"drive" | "abort">();
  const driver = useDrives(run.project_name)?.drives[run.context];
  const tasks =
    status.nodes?.filter((node) => node.type === "task" && !node.floating && node.status !== "skipped") ?? [];
  const done = tasks.filter((task) => task.status === "completed").length;
  const bases = status.nodes?.flatMap((node) => node.basis ?? []) ?? [];
  const checked = bases.map(useMarkOf()).filter(isChecked).length;
  const isWaiting = useWaiting(run.project_name, run.context).length > 0;
  const isOpen = status.status === "active";
  const close = () => setDialog(undefined);
  return (
    <div className="toolbar run-bar">
      <StatusBadge state={stateOfRun(status, isWaiting)} />
      <p className={`grow truncate ${status.request ? "" : "muted"}`} title={status.request}>
        {status.request || words.noRequest}
      </p>
      <span className="run-facts">
        {driver && <span>{driver.agent ? words.drivenBy(driver.agent) : words.driven}</span>}
        <span>{words.progress(done, tasks.length)}</span>
        {bases.length > 0 && (
          <span
            className="run-checked"
            role="img"
            aria-label={words.checked(checked, bases.length)}
            title={`${words.checked(checked, bases.length)}\n${words.checkedHint}`}
          >
            <ShieldCheck aria-hidden />
            {checked}/{bases.length}
          </span>
        )}
        {!!status.usage?.costUsd && (
          <span>{[status.usage.costUsd, status.budgetUsd ?? []].flat().map(formatCost).join(" / ")}</span>
        )}
      </span>
      {isOpen && status.paused && (
        <Button icon={Play} onClick={() => attempt(call("run_resume", run))}>
          {words.resume}
        </Button>
      )}
      {isOpen && !status.paused && (
        <IconButton icon={Pause} label={words.pause} onClick={() => attempt(call("run_pause", run))} />
      )}
      {isOpen && <IconButton icon={Ban} label={words.abortRun} onClick={() => setDialog("abort")} />}
      {driver && (
        <Button icon={Square} title={words.stopHint} onClick={() => attempt(call("drive_stop", run))}>
          {words.stop}
        </Button>
      )}
      {isOpen && !driver && (
        <Button variant="primary" icon={Zap} title={words.driveHint} onClick={() => setDialog("drive")}>
          {words.drive}
        </Button>
      )}
      {dialog === "drive" && <DriveDialog run={run} onClose={close} />}
      {dialog === "abort" && (
        <Dialog
          title={words.abortRun}
          description={words.abortHint}
          onClose={close}
          submit={{ label: words.abort, danger: true, run: () => call("run_abort", run) }}
        />
      )}
    </div>
  );
}
