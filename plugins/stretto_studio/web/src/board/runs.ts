import type { Result } from "../api/operations";
import { useQuery } from "../api/queries";
import type { State } from "../ui";
import type { Item } from "./inbox";

export type Run = Result<"run_list">["runs"][number];

export const useRuns = () =>
  useQuery("run_list", {}, ({ type }) => /^(run|project|dispatch|source)\.|^node\.completed/.test(type));

/** The keys of the completed runs whose code is not committed; undefined until that is known. */
export function useUnshipped() {
  const { data, error } = useQuery("ship_list", {}, ({ type }) => /^(run|project)\.|^git\/shipped/.test(type));
  return (data ?? error) && new Set(data?.runs.map(keyOf));
}

export const keyOf = ({ project, context }: Pick<Item, "project" | "context">) => JSON.stringify([project, context]);

export const stateOf = ({ status, paused }: Run): State => (paused ? "paused" : status);
