import { Forward, Import, MessageCircle, ShieldAlert, ShieldCheck, ShieldOff, UserCheck } from "lucide-react";
import type { Basis } from "../api/operations";
import { usePlace, useRun } from "../store";
import { useWords } from "./words";

const LOOKS = {
  verified: [ShieldCheck, "success"],
  stale: [ShieldAlert, "running"],
  approved: [UserCheck, "success"],
  reported: [MessageCircle, "neutral"],
  relayed: [Forward, "running"],
  imported: [Import, "running"],
  waived: [ShieldOff, "running"],
} as const;

type Mark = keyof typeof LOOKS;

export const isChecked = (mark: Mark) => mark === "verified" || mark === "approved";

/** What a basis is worth now. Once the code of the run in view has changed, nothing of it is verified. */
export function useMarkOf(): (basis: Basis) => Mark {
  const isPast = usePlace((place) => !!place.at);
  const isStale = useRun().status?.freshness === "stale" && !isPast;
  return (basis) => (basis === "verified" && isStale ? "stale" : basis);
}

/** Tells what was checked from what was merely said. */
export function BasisBadge({ basis }: { basis: Basis }) {
  const mark = useMarkOf()(basis);
  const [Icon, tone] = LOOKS[mark];
  const [word, meaning] = useWords().bases[mark];
  return (
    <span className="badge" data-tone={tone} data-plain title={meaning}>
      <Icon aria-hidden />
      {word}
    </span>
  );
}
