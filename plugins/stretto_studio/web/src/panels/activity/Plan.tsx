import type { ReactNode } from "react";
import { useQuery } from "../../api/queries";
import { useTeam } from "../../api/team";
import { BasisBadge } from "../../canvas/BasisBadge";
import { stateOf } from "../../run/graph";
import { useRun } from "../../store";
import { Notice, Prose, Section, StatusBadge } from "../../ui";
import { Failure, LongList } from "../common/parts";
import { useRequests } from "../common/requests";
import { useWords } from "./words";

/** What the planner meant to do, and how far the run's tasks have come. */
export function Plan({ project, otherwise }: { project: string; otherwise?: ReactNode }) {
  const words = useWords();
  const { member, isLocal } = useTeam();
  const { data, error } = useQuery("plan_read", isLocal ? { project_name: project } : null);
  const { run, status } = useRun();
  const nodes = useQuery("run_graph", run).data?.nodes;
  const asking = new Set(
    useRequests(project)?.flatMap(({ context, nodeId }) => (context === run?.context ? nodeId : [])),
  );
  const shown = status && nodes && { status, nodes, asking, isWaiting: asking.size > 0 };
  const tasks = nodes?.filter((node) => node.type === "task" && !(node.floating && node.status === "pending"));
  const plan = data?.plan;
  if (otherwise && !plan) return (data || error || member) && otherwise;
  return (
    <div className="scroll" tabIndex={0}>
      <div className="page stack">
        <Failure error={error} plugin="models" />
        {plan && (
          <Section title={words.planned(plan.revision)} actions={<span className="tag">{plan.workflow}</span>}>
            <div className="stack">
              <p className="wrap">{plan.summary}</p>
              {plan.missingInputs.length > 0 && (
                <Notice tone="waiting">
                  <strong className="notice-title">{words.unanswered}</strong>
                  {plan.missingInputs.map(({ question }) => question).join("\n")}
                </Notice>
              )}
              <LongList className="rows" items={plan.steps}>
                {({ title, role }, index) => (
                  <li key={index} className="line">
                    <span className="figure">{index + 1}</span>
                    <span className="grow wrap">{title}</span>
                    {role && <span className="tag">{role}</span>}
                  </li>
                )}
              </LongList>
            </div>
          </Section>
        )}
        {tasks && shown && (
          <Section title={words.tasks}>
            <LongList className="rows" items={tasks}>
              {(node) => (
                <li key={node.id} className="line">
                  <span className="truncate">{node.name ?? node.id}</span>
                  <span className="grow truncate muted small">{node.role ?? node.action}</span>
                  {node.basis ? <BasisBadge basis={node.basis} /> : <StatusBadge plain state={stateOf(node, shown)} />}
                </li>
              )}
            </LongList>
          </Section>
        )}
        {plan === null && (
          <p className="muted small">
            <Prose>{words.noPlan}</Prose>
          </p>
        )}
      </div>
    </div>
  );
}
