import type { Result } from "../api/operations";
import { useQuery } from "../api/queries";
import { go, useSide } from "../store";

export type Item = Result<"inbox_list">["items"][number];

const NONE: Item[] = [];

export const useInboxQuery = () => useQuery("inbox_list", {}, ({ type }) => /^(person|project)\./.test(type));

/** All that waits for the person, in every project. */
export const useInbox = () => useInboxQuery().data?.items ?? NONE;

/** What waits in a project, or in one of its runs. */
export const useWaiting = (project?: string, context?: string | null) =>
  useInbox().filter((item) => item.project === project && (!context || item.context === context));

export const isFailedRun = ({ id, context }: Item) => id === `${context}/failed`;

/** Goes to where the item is settled. */
export function openItem(item: Item): void {
  const { kind, subject } = item;
  const place = { project: item.project, context: item.context ?? undefined, at: undefined };
  if (kind === "review" || kind === "confirmation") return go({ ...place, view: "reviews", item: subject });
  go({ ...place, view: "canvas", item: undefined });
  if (kind === "question") useSide.setState({ tab: "conversation" });
}
