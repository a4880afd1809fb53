import { ChevronRight, CircleDot, Plus, Wrench } from "lucide-react";
import { useState } from "react";
import { call } from "../../api/client";
import type { Result } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { formatTime } from "../../i18n";
import { askToStart } from "../../projects/starting";
import { usePlace } from "../../store";
import {
  attempt,
  Button,
  Count,
  Dialog,
  Empty,
  Field,
  Input,
  StatusIcon,
  Tabs,
  TextArea,
  useCommonWords,
} from "../../ui";
import { Failure, LongList } from "../common/parts";
import { Markdown } from "../documents/Markdown";
import { useWords } from "./words";

type Issue = Result<"issue_list">["issues"][number];

export function Issues() {
  const words = useWords();
  const project = usePlace((place) => place.project)!;
  const { data, error } = useQuery("issue_list", { project_name: project }, ({ type }) => type.startsWith("issue."));
  const [status, setStatus] = useState<Issue["status"]>("open");
  const [isCreating, setCreating] = useState(false);
  const having = (wanted: string) => data?.issues.filter((issue) => issue.status === wanted) ?? [];
  return (
    <>
      <div className="toolbar">
        <Tabs
          label={words.filter}
          value={status}
          onChange={setStatus}
          tabs={(["open", "closed"] as const).map((id) => ({
            id,
            label: words.statuses[id],
            badge: <Count value={having(id).length} />,
          }))}
        />
        <span className="grow" />
        <Button icon={Plus} onClick={() => setCreating(true)}>
          {words.create}
        </Button>
      </div>
      {data && !having(status).length ? (
        <Empty icon={CircleDot} title={words.none[status]} hint={words.noneHint} />
      ) : (
        <div className="scroll">
          <div className="page stack">
            <Failure error={error} />
            <LongList className="rows" items={having(status).toReversed()}>
              {(issue) => <IssueRow key={issue.id} project={project} issue={issue} />}
            </LongList>
          </div>
        </div>
      )}
      {isCreating && (
        <CreateDialog project={project} onCreated={() => setStatus("open")} onClose={() => setCreating(false)} />
      )}
    </>
  );
}

function IssueRow({ project, issue }: { project: string; issue: Issue }) {
  const words = useWords();
  const [isUnfolded, setUnfolded] = useState(false);
  const { id, resolvedBy } = issue;
  const isOpen = issue.status === "open";
  const toggle = () =>
    attempt(call("issue_update", { project_name: project, issue_id: id, status: isOpen ? "closed" : "open" }));
  return (
    <li>
      <details onToggle={({ currentTarget }) => setUnfolded(currentTarget.open)}>
        <summary className="line">
          <StatusIcon state={isOpen ? "ready" : "completed"} label={words.statuses[issue.status]} />
          <span className="grow">
            <span className="wrap">{issue.title}</span> <span className="figure">{id}</span>
          </span>
          <span className="tag">{words.sources[issue.source]}</span>
          <span className="figure wide-only">{formatTime(issue.createdAt)}</span>
          <ChevronRight className="chevron" aria-hidden />
        </summary>
        {isUnfolded && (
          <div className="stack line-body">
            {issue.description && <Markdown text={issue.description} />}
            <div className="row">
              {isOpen && (
                <Button
                  small
                  icon={Wrench}
                  onClick={() => askToStart({ kind: "patch", issueId: id, request: issue.title })}
                >
                  {words.fix}
                </Button>
              )}
              <Button small onClick={toggle}>
                {isOpen ? words.close : words.reopen}
              </Button>
              {resolvedBy && (
                <span className="figure">
                  {words.resolvedBy(`${resolvedBy.type === "patch" ? "patch" : "iter"}-${resolvedBy.number}`)}
                </span>
              )}
            </div>
          </div>
        )}
      </details>
    </li>
  );
}

function CreateDialog({
  project,
  onCreated,
  onClose,
}: {
  project: string;
  onCreated: () => void;
  onClose: () => void;
}) {
  const words = useWords();
  const { optional } = useCommonWords();
  const [title, setTitle] = useState("");
  const [description, setDescription] = useState("");
  const create = () => call("issue_create", { project_name: project, title, description }).then(onCreated);
  return (
    <Dialog title={words.create} onClose={onClose} submit={{ label: words.record, run: create }}>
      <Field label={words.title}>
        <Input required maxLength={300} value={title} onChange={({ target }) => setTitle(target.value)} />
      </Field>
      <Field label={words.description} note={optional}>
        <TextArea value={description} onChange={({ target }) => setDescription(target.value)} />
      </Field>
    </Dialog>
  );
}
