import { Bell, BellOff } from "lucide-react";
import { useEffect, useState } from "react";
import { onEvent, useConnection } from "../api/events";
import { go, usePreferences } from "../store";
import { Button, toast } from "../ui";
import { isFailedRun, type Item, openItem, useInboxQuery } from "./inbox";
import { useWords } from "./words";

const TOLD = `stretto.told:${location.pathname}`;
// Browsers offer neither over plain HTTP to another machine.
const isOffered = "Notification" in window && "locks" in navigator;

const keyOf = ({ project, id, since }: Item) => JSON.stringify([project, id, since]);
const remember = (items: Item[]) => localStorage.setItem(TOLD, JSON.stringify(items.map(keyOf)));
const useWanted = () =>
  usePreferences(({ notifies }) => notifies && isOffered && Notification.permission === "granted");

/** It may show on a locked screen, so it holds names, and nothing that an agent wrote. */
function notify(title: string, body: string, open: () => void) {
  const notification = new Notification(title, { body });
  notification.onclick = () => (focus(), open(), notification.close());
}

/** True in one tab at a time, of those that hear from the engine. */
function useLead(isWanted: boolean): boolean {
  const [leads, setLeads] = useState(false);
  useEffect(() => {
    if (!isWanted) return;
    const stopped = new AbortController();
    const hold = () => {
      if (stopped.signal.aborted) return;
      setLeads(true);
      return new Promise((release) => stopped.signal.addEventListener("abort", release));
    };
    navigator.locks.request(TOLD, { signal: stopped.signal }, hold).catch(() => {});
    return () => (stopped.abort(), setLeads(false));
  }, [isWanted]);
  return leads;
}

export function Notifier() {
  const isLive = useConnection((state) => state === "live");
  const leads = useLead(useWanted() && isLive);
  const items = useInboxQuery().data?.items;
  useEffect(() => {
    if (!leads || !items) return;
    const [words, told] = [useWords.now(), localStorage.getItem(TOLD) ?? "[]"];
    const known = new Set<string>(JSON.parse(told));
    remember(items);
    // A failure is told as the run's end.
    for (const item of items.filter((one) => !known.has(keyOf(one)) && !isFailedRun(one))) {
      const what = words.kinds[item.kind] + (["review", "decision"].includes(item.kind) ? `: ${item.subject}` : "");
      notify(words.needsYou([item.project, item.context].join(" ").trim()), what, () => openItem(item));
    }
  }, [leads, items]);
  useEffect(() => {
    if (!leads) return;
    return onEvent(({ type, project, context, data }) => {
      if (type !== "run.ended") return;
      const title = useWords.now().ended(`${project} ${context}`, String(data.status));
      notify(title, "", () => go({ view: "canvas", project, context: context! }));
    });
  }, [leads]);
  return null;
}

export function NotifyButton() {
  const words = useWords();
  const isOn = useWanted();
  const items = useInboxQuery().data?.items;

  async function toggle() {
    if (!isOn && (await Notification.requestPermission()) !== "granted") return toast(words.denied, "danger");
    // What waits already is on the board before them.
    remember(items ?? []);
    usePreferences.setState({ notifies: !isOn });
  }

  return (
    isOffered && (
      <Button
        variant="ghost"
        icon={isOn ? Bell : BellOff}
        aria-pressed={isOn}
        title={words.notifyHint}
        onClick={toggle}
      >
        {words.notify}
      </Button>
    )
  );
}
