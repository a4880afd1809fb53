import type { Result } from "../../api/operations";
import { useQuery } from "../../api/queries";

export type Profile = Result<"model_list">["models"][number];

export const useProfiles = () => useQuery("model_list", {});
