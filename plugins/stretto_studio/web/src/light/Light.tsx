import "./light.css";
import { type CSSProperties, useEffect } from "react";
import type { EngineEvent } from "../api/events";
import type { Result } from "../api/operations";
import { useQuery } from "../api/queries";
import { isFailedRun, useInbox } from "../board/inbox";
import { defineWords } from "../i18n";
import { usePlace } from "../store";

const useWords = defineWords(
  { light: "Status light", idle: "Idle", running: "Running", success: "Success", error: "Error", waiting: "Waiting" },
  { light: "状态灯", idle: "空闲", running: "运行中", success: "成功", error: "出错", waiting: "等待你" },
);

const CLOCKWISE = ["top", "right", "bottom", "left"];
// A tab has no room for a word, so each state has a shape too.
const GLYPHS = {
  idle: "M11 16h10",
  running: "M13 10.5l9 5.5-9 5.5z",
  success: "M9.5 16.5l4.5 4.5 8.5-9.5",
  error: "M11 11l10 10M21 11l-10 10",
  waiting: "M16 9v8M16 22.5v.5",
};

const useProject = () => usePlace((place) => (place.view === "board" ? undefined : place.project));

/**
 * Of the project in view, or on the board of them all, unless something waits anywhere.
 * It is undefined where the plugin of lights is switched off.
 */
function useLight() {
  const project = useProject();
  const ofAll = ({ type }: EngineEvent) => /^(run|project|person)\./.test(type);
  const { data } = useQuery("light_state", { project_name: project }, project ? undefined : ofAll);
  const items = useInbox();
  if (!data) return;
  const state = items.some((item) => data.state !== "error" || !isFailedRun(item)) ? "waiting" : data.state;
  return { state, ...data.looks[state]! };
}

const styleOf = ({ colour, seconds, brightness }: Result<"light_state">["looks"][string]) =>
  ({ "--light": colour, "--cycle": `${seconds ?? 2}s`, "--brightness": brightness / 100 }) as CSSProperties;

export function EdgeGlow() {
  const words = useWords();
  const light = useLight();
  const { state, colour } = light ?? {};
  const [project, count] = [useProject(), useInbox().length];
  useEffect(() => {
    const title = [state && state !== "idle" && words[state], project, "Stretto"].filter(Boolean).join(" · ");
    document.title = count ? `(${count}) ${title}` : title;
    const icon =
      `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><circle cx="16" cy="16" r="15" fill="${colour ?? "gray"}"/>` +
      `<path d="${GLYPHS[state ?? "idle"]}" fill="none" stroke="#111" stroke-width="3.5" stroke-linecap="round" stroke-linejoin="round"/></svg>`;
    document.querySelector<HTMLLinkElement>("link[rel=icon]")!.href = `data:image/svg+xml,${encodeURIComponent(icon)}`;
  }, [state, colour, project, count, words]);
  if (!light) return null;
  return (
    <div key={state} className="glow" data-effect={light.effect} style={styleOf(light)} aria-hidden>
      {CLOCKWISE.filter((edge) => light.edges === "all" || light.edges === edge).map((edge) => (
        <i key={edge} data-edge={edge} />
      ))}
    </div>
  );
}

export function Indicator() {
  const words = useWords();
  const light = useLight();
  if (!light) return null;
  return (
    <span
      className="indicator"
      role="status"
      aria-label={words.light}
      data-effect={light.effect}
      style={styleOf(light)}
    >
      <i key={light.state} />
      {words[light.state]}
    </span>
  );
}
