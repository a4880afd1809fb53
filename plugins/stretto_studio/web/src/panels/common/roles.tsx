import { type Answer, isTurnOfRun, useQuery } from "../../api/queries";
import { usePlace } from "../../store";

/** What the studio reads of a role's front matter, which the schema leaves open. */
export type Role = {
  id: string;
  description?: string;
  agent?: string;
  model?: string;
  /** The pack to run when it is given a request of its own. */
  workflow?: string;
  capabilities: { id: string }[];
};

export const useRoles = (project?: string) =>
  useQuery(
    "role_list",
    project ? { project_name: project } : null,
    (event) => isTurnOfRun(event) || event.type.startsWith("settings."),
  ) as Answer<{ workflow: string; roles: Role[] }>;

// The golden angle keeps neighbours apart, however many there are.
const HUES = { first: 275, step: 137.5 };

/** A role's initial, on a hue that its place in the pack decides. */
export function Avatar({ role }: { role: string }) {
  const roles = useRoles(usePlace((place) => place.project)).data?.roles ?? [];
  const hue = HUES.first + HUES.step * roles.findIndex(({ id }) => id === role);
  return <span className="avatar" aria-hidden data-initial={[...role][0]} style={{ "--hue": hue } as object} />;
}
