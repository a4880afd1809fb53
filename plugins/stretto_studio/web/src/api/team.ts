import { useQuery } from "./queries";

/**
 * A team's server offers nothing that touches its own machine: no editor, tools, models or chat.
 * Until the server has said which kind it is, there is neither a `member` nor `isLocal`.
 */
export function useTeam() {
  const { data, error } = useQuery("team_info", {});
  const member = data?.projects ? data : undefined;
  return { member, isLocal: !member && !!(data ?? error) };
}
