import { createContext, type ReactNode, use, useEffect, useState } from "react";
import { create } from "zustand";

/** Text that a field could not read, and so holds in place of a value. */
interface Slip {
  place: string[];
  label: string;
  text: string;
  /** The value that the field had meanwhile, as JSON. */
  gave?: string;
}

/** By place. A slip inside a SlipScope outlasts its field, so that it is neither lost nor taken for saved. */
export const useSlips = create<Record<string, Slip>>(() => ({}));

const Scope = createContext<string[] | undefined>(undefined);
const shown = new Set<string>();

const forget = (key: string) => key in useSlips.getState() && useSlips.setState(({ [key]: _, ...rest }) => rest, true);

/** `name` goes one step further into the scope around it, if there is one. */
export function SlipScope({ root, name, children }: { root?: string[]; name?: string; children: ReactNode }) {
  const outer = use(Scope);
  return <Scope value={root ?? (outer && [...outer, name!])}>{children}</Scope>;
}

/** Drops the slips in that scope whose fields the form no longer has. */
export function forgetHiddenSlips(root: string[]) {
  for (const [key, { place }] of Object.entries(useSlips.getState()))
    if (root.every((step, index) => place[index] === step) && !shown.has(key)) forget(key);
}

/** The slip that this field was left with. */
export function useLeftSlip() {
  const key = JSON.stringify(use(Scope));
  return useState(() => useSlips.getState()[key])[0];
}

export function useSlip(slip: Omit<Slip, "place"> | undefined) {
  const place = use(Scope);
  const key = JSON.stringify(place);
  useEffect(() => {
    if (!place) return;
    if (slip) useSlips.setState({ [key]: { ...slip, place } });
    else forget(key);
    shown.add(key);
    return () => void shown.delete(key);
  }, [key, slip?.text]);
}
