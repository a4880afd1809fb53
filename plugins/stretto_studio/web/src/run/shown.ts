import { useMemo, useState } from "react";
import { useQuery } from "../api/queries";
import { useWaiting } from "../board/inbox";
import { usePlace, useRun } from "../store";
import type { Shown } from "./graph";

const never = () => false;

/** The run in view as the canvas shows it: as it is now, or as it was after the event `at`. */
export function useShownRun() {
  const { run, status } = useRun();
  const graph = useQuery("run_graph", run).data;
  const asked = Number(usePlace((place) => place.at));
  const at = Number.isSafeInteger(asked) && asked > 0 ? asked : undefined;
  const then = run && at ? { ...run, at } : null;
  const pastStatus = useQuery("project_status", then, never);
  const pastGraph = useQuery("run_graph", then, never);
  const [newStatus, newNodes] = at ? [pastStatus.data, pastGraph.data?.nodes] : [status, graph?.nodes];

  // One picture stays until the next has come, so that stepping through events neither blinks nor moves the view.
  const [kept, keep] = useState<Pick<Shown, "status" | "nodes">>();
  if (newStatus && newNodes && (newStatus !== kept?.status || newNodes !== kept.nodes))
    keep({ status: newStatus, nodes: newNodes });
  const isOfRun = run && kept?.status.project === run.project_name && kept.status.context === run.context;

  const isAsked = run && !at && status?.nextAction?.requests;
  const requests = useQuery("request_list", isAsked ? { project_name: run.project_name } : null).data?.requests;
  const waitsNow = useWaiting(run?.project_name, run?.context).length > 0;
  // The inbox has no past.
  const isWaiting = at ? !!kept?.nodes.some((node) => node.needsDecision || node.awaitsReview) : waitsNow;
  const shown = useMemo(() => {
    const ours = requests?.filter((request) => request.context === kept?.status.context);
    return kept && { ...kept, isWaiting, asking: new Set(ours?.map((request) => request.nodeId)) };
  }, [kept, requests, isWaiting]);
  return { run, shown: isOfRun ? shown : undefined, now: graph, at, error: pastGraph.error };
}
