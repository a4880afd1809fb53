import "./timeline.css";
import { ChevronLeft, ChevronRight, FileText, ReceiptText, Undo2 } from "lucide-react";
import { useMemo, useState } from "react";
import type { InRun } from "../../api/operations";
import { RewindDialog, useCanRewindTo } from "../../run/Rewind";
import { RunCanvas } from "../../run/RunView";
import { useShownRun } from "../../run/shown";
import { go, usePlace, useRun } from "../../store";
import { Button, Checkbox, IconButton, Tabs, useKeys } from "../../ui";
import { useLog } from "../common/log";
import { Failure, NoRun } from "../common/parts";
import { HistoryDialog, type Shown } from "../documents/HistoryDialog";
import { Artifacts, Events, Evidence } from "./lists";
import { type Moment, momentsOf } from "./moments";
import { ReceiptDialog } from "./ReceiptDialog";
import { useWords } from "./words";

const TABS = ["events", "evidence", "artifacts"] as const;

export function Timeline() {
  const { run, status } = useRun();
  return run ? <RunTimeline key={run.context} run={run} /> : status && <NoRun />;
}

function RunTimeline({ run }: { run: Required<InRun> }) {
  const words = useWords();
  const { events, isWhole, error, readEarlier } = useLog(run);
  const { at, shown, now } = useShownRun();
  const selected = usePlace((place) => place.item);
  const [tab, setTab] = useState<(typeof TABS)[number]>("events");
  const [showsAll, setShowsAll] = useState(false);
  const [dialog, setDialog] = useState<"receipt" | "rewind" | Shown>();
  const moments = useMemo(
    () => momentsOf(events ?? [], now?.nodes).filter(({ key }) => key || showsAll),
    [events, now, showsAll],
  );
  // One past the last event is the present.
  const position = at
    ? Math.max(
        0,
        moments.findLastIndex(({ event }) => event.seq <= at),
      )
    : moments.length;
  const current = moments[position];
  const canRewindTo = useCanRewindTo();
  const target = now?.nodes.find((node) => node.id === selected && canRewindTo(node));
  const { artifact, revision } = current?.event.data ?? {};
  const close = () => setDialog(undefined);

  const show = (moment?: Moment) => go({ at: moment && String(moment.event.seq), item: moment?.node });
  const step = (by: number) => position + by >= 0 && show(moments[position + by]);
  useKeys({ "[": () => step(-1), "]": () => step(1) });

  return (
    <>
      <div className="toolbar timeline-bar">
        <IconButton icon={ChevronLeft} label={words.earlier} aria-disabled={position === 0} onClick={() => step(-1)} />
        <IconButton icon={ChevronRight} label={words.later} aria-disabled={!at} onClick={() => step(1)} />
        <input
          type="range"
          className="grow"
          aria-label={words.position}
          aria-valuetext={at ? words.event(at) : words.now}
          max={moments.length}
          value={position}
          onChange={({ target }) => show(moments[target.valueAsNumber])}
        />
        <span className="figure">{at ? words.event(at) : words.now}</span>
        <Button variant="ghost" aria-disabled={!at} onClick={() => show()}>
          {words.toNow}
        </Button>
        <Button icon={ReceiptText} onClick={() => setDialog("receipt")}>
          {words.receipt}
        </Button>
      </div>
      <div className="timeline">
        <div className="view timeline-lists">
          <Tabs
            label={words.show}
            value={tab}
            onChange={setTab}
            tabs={TABS.map((id) => ({ id, label: words.tabs[id] }))}
          />
          <div className="scroll">
            <Failure error={error} />
            {tab === "events" && (
              <>
                <Checkbox
                  label={words.everything}
                  checked={showsAll}
                  onChange={({ target }) => setShowsAll(target.checked)}
                />
                <Events moments={moments} current={current} onChoose={show} />
                {events && !isWhole && (
                  <div className="list-more">
                    <Button small variant="ghost" onClick={readEarlier}>
                      {words.readEarlier}
                    </Button>
                  </div>
                )}
              </>
            )}
            {tab === "evidence" && shown && <Evidence nodes={shown.nodes} />}
            {tab === "artifacts" && shown && <Artifacts status={shown.status} onChoose={setDialog} />}
          </div>
        </div>
        <div className="view">
          <RunCanvas />
          <div className="row timeline-actions">
            {typeof artifact === "string" && typeof revision === "number" && (
              <Button icon={FileText} onClick={() => setDialog({ artifact, revision })}>
                {words.showRevision}
              </Button>
            )}
            {target && (
              <Button icon={Undo2} onClick={() => setDialog("rewind")}>
                <span className="truncate">{words.rewind(target.id)}</span>
              </Button>
            )}
          </div>
        </div>
      </div>
      {dialog === "receipt" && <ReceiptDialog run={run} onClose={close} />}
      {dialog === "rewind" && target && <RewindDialog run={run} node={target.id} onClose={close} />}
      {typeof dialog === "object" && <HistoryDialog run={run} {...dialog} onClose={close} />}
    </>
  );
}
