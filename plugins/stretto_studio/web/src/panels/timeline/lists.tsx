import { FileText } from "lucide-react";
import type { Basis, GraphNode, Status } from "../../api/operations";
import { BasisBadge } from "../../canvas/BasisBadge";
import { useWords as useCanvasWords } from "../../canvas/words";
import { formatTime } from "../../i18n";
import { go, usePlace } from "../../store";
import { StatusBadge, StatusIcon } from "../../ui";
import { LongList } from "../common/parts";
import { type Shown, stateOfVerdict } from "../documents/HistoryDialog";
import { type Moment, Sentence } from "./moments";
import { useWords } from "./words";

const LONGEST_DETAIL = 300;

const reveal = (element: HTMLElement | null) => void element?.scrollIntoView({ block: "nearest" });

/** The newest first. */
export function Events({
  moments,
  current,
  onChoose,
}: {
  moments: Moment[];
  current?: Moment;
  onChoose: (moment: Moment) => void;
}) {
  const words = useWords();
  return (
    <LongList
      className="moments"
      items={moments.toReversed()}
      atLeast={current && moments.length - moments.indexOf(current)}
    >
      {(moment) => {
        const { seq, at, caller, data } = moment.event;
        const facts = [
          formatTime(at),
          caller.name ?? words.callers[caller.kind!],
          typeof data.revision === "number" && words.revision(data.revision),
        ];
        return (
          <li key={seq}>
            <button
              className="item"
              aria-current={moment === current}
              ref={moment === current ? reveal : undefined}
              onClick={() => onChoose(moment)}
            >
              <span aria-hidden>
                <StatusIcon state={moment.state} />
              </span>
              <span className="grow">
                <Sentence moment={moment} />
                {moment.detail && <span className="moment-detail">{moment.detail.slice(0, LONGEST_DETAIL)}</span>}
                <span className="row">
                  <span className="grow truncate muted small">{facts.filter(Boolean).join(" · ")}</span>
                  {moment.basis && <BasisBadge basis={moment.basis} />}
                </span>
              </span>
            </button>
          </li>
        );
      }}
    </LongList>
  );
}

/** The finished nodes, by what each rests on. */
export function Evidence({ nodes }: { nodes: GraphNode[] }) {
  const words = useWords();
  const { bases } = useCanvasWords();
  const selected = usePlace((place) => place.item);
  const groups = Map.groupBy(nodes, (node) => node.basis);
  const present = (Object.keys(bases) as Basis[]).filter((basis) => groups.has(basis));
  if (!present.length) return <p className="muted timeline-note">{words.noEvidence}</p>;
  return present.map((basis) => (
    <section key={basis} className="evidence" aria-label={bases[basis][0]}>
      <div className="row">
        <BasisBadge basis={basis} />
        <span className="figure">{groups.get(basis)!.length}</span>
      </div>
      <p className="muted small">{bases[basis][1]}</p>
      <LongList className="chips" items={groups.get(basis)!}>
        {({ id }) => (
          <li key={id}>
            <button className="tag" aria-pressed={id === selected} onClick={() => go({ item: id })}>
              <span className="truncate">{id}</span>
            </button>
          </li>
        )}
      </LongList>
    </section>
  ));
}

export function Artifacts({ status, onChoose }: { status: Status; onChoose: (shown: Shown) => void }) {
  const words = useWords();
  const written = status.artifacts?.filter(({ revision }) => revision > 0) ?? [];
  if (!written.length) return <p className="muted timeline-note">{words.noArtifacts}</p>;
  return (
    <LongList items={written}>
      {({ id, revision, review = "" }) => (
        <li key={id}>
          <button className="item" onClick={() => onChoose({ artifact: id, revision })}>
            <FileText aria-hidden />
            <span className="grow truncate">{id}</span>
            {words.reviews[review] && (
              <StatusBadge
                plain
                state={review === "pending" ? "waiting" : stateOfVerdict(review)}
                label={words.reviews[review]}
              />
            )}
            <span className="figure">{words.revision(revision)}</span>
          </button>
        </li>
      )}
    </LongList>
  );
}
