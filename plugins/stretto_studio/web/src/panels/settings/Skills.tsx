import { BookOpen, RefreshCw } from "lucide-react";
import { refresh, useQuery } from "../../api/queries";
import { usePlace } from "../../store";
import { Button, Notice } from "../../ui";
import { Failure } from "../common/parts";
import { Heading, Nothing } from "./parts";
import { useWords } from "./words";

export const useSkills = (project?: string) => useQuery("skill_list", { project_name: project }, () => false);

export function Skills() {
  const words = useWords();
  const { data, error } = useSkills(usePlace((place) => place.project));
  return (
    <>
      <Heading title={words.tabs.skills} hint={words.skillsHint}>
        <Button icon={RefreshCw} onClick={() => refresh("skill_list")}>
          {words.readAgain}
        </Button>
      </Heading>
      <Failure error={error} plugin="agent" />
      {data?.faults.map((fault) => (
        <Notice key={fault} tone="danger">
          {fault}
        </Notice>
      ))}
      {data?.skills.length === 0 && <Nothing>{words.noSkills}</Nothing>}
      <ul className="plain-list rows">
        {data?.skills.map(({ name, description, source, path, allowedTools }) => (
          <li key={path} className="line">
            <BookOpen aria-hidden />
            <div className="grow">
              <h3>{name}</h3>
              <p className="small wrap">{description}</p>
              <p className="muted small truncate" title={path}>
                {[allowedTools?.join(", "), path].filter(Boolean).join(" · ")}
              </p>
            </div>
            <span className="tag">{words.sources[source] ?? source}</span>
          </li>
        ))}
      </ul>
    </>
  );
}
