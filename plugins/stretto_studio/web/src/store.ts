import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { InRun } from "./api/operations";
import { useQuery } from "./api/queries";

export const RUN_VIEWS = ["canvas", "changes", "reviews", "issues", "timeline", "activity"] as const;
const VIEWS = [...RUN_VIEWS, "board", "editor", "settings"] as const;
export type View = (typeof VIEWS)[number];

export const isOfProject = ({ view }: Place) => RUN_VIEWS.some((one) => one === view);

/** Where the person is. It is kept in the address, so reloading and the back button work. */
export interface Place {
  view: View;
  project?: string;
  /** Left out, the project's active run. */
  context?: string;
  /** The pack in the editor. */
  pack?: string;
  /** What is selected in the view, such as a node or an artifact. */
  item?: string;
  /** The seq of an event: the canvas shows the run as it was after that. Left out, as it is now. */
  at?: string;
}

function readPlace(): Place {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { project, context, pack, item, at } = given;
  const view = VIEWS.find((one) => one === given.view) ?? (project ? "canvas" : "board");
  return { view, project, context, pack, item, at };
}

export const usePlace = create<Place>(readPlace);
addEventListener("popstate", () => usePlace.setState(readPlace(), true));

/** Moves there. What belonged to the project, run or view that is left is dropped. */
export function go(change: Partial<Place>, { replace = false } = {}): void {
  const here = usePlace.getState();
  const leaves = (key: keyof Place) => key in change && change[key] !== here[key];
  const moves = (["project", "context", "view", "pack"] as const).some(leaves);
  const place = {
    ...here,
    ...(leaves("project") && { context: undefined }),
    ...((leaves("project") || leaves("context")) && { at: undefined }),
    ...(moves && { item: undefined }),
    ...change,
  };
  const address = `#${new URLSearchParams(Object.entries(place).filter((entry): entry is [string, string] => !!entry[1]))}`;
  history[moves && !replace ? "pushState" : "replaceState"](null, "", address);
  usePlace.setState(place, true);
}

/** The status of the run in view, and the arguments that name it: null while there is none. */
export function useRun() {
  const project = usePlace((place) => place.project);
  const context = usePlace((place) => place.context);
  const { data: status, error } = useQuery("project_status", project ? { project_name: project, context } : null);
  const shown = context ?? status?.context;
  const run: Required<InRun> | null = project && shown ? { project_name: project, context: shown } : null;
  return { project, run, status, error };
}

export interface Preferences {
  theme: "system" | "dark" | "light";
  language: "en" | "zh";
  motion: "system" | "reduced";
  notifies: boolean;
}

export const usePreferences = create<Preferences>()(
  persist(
    (): Preferences => ({
      theme: "system",
      language: navigator.language.startsWith("zh") ? "zh" : "en",
      motion: "system",
      notifies: false,
    }),
    { name: "stretto.preferences" },
  ),
);

const prefersLight = matchMedia("(prefers-color-scheme: light)");
const prefersStill = matchMedia("(prefers-reduced-motion: reduce)");

/** The preferences with "system" resolved. */
export const useLook = create(currentLook);

function currentLook() {
  const { theme, motion } = usePreferences.getState();
  const system = prefersLight.matches ? ("light" as const) : ("dark" as const);
  return { theme: theme === "system" ? system : theme, isStill: motion === "reduced" || prefersStill.matches };
}

function applyPreferences() {
  const look = currentLook();
  const root = document.documentElement;
  root.dataset.theme = look.theme;
  root.dataset.motion = look.isStill ? "reduced" : "full";
  root.lang = usePreferences.getState().language === "zh" ? "zh-CN" : "en";
  useLook.setState(look);
}

applyPreferences();
usePreferences.subscribe(applyPreferences);
addEventListener("storage", ({ key }) => key === "stretto.preferences" && void usePreferences.persist.rehydrate());
for (const query of [prefersLight, prefersStill]) query.addEventListener("change", applyPreferences);

/** Which tab of the right column is in front. */
export const useSide = create<{ tab: "conversation" | "details" }>(() => ({ tab: "conversation" }));
