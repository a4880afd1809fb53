import "./reviews.css";
import { FileDiff, FileText, Inbox, ShieldQuestion, Wrench } from "lucide-react";
import { useEffect, useState } from "react";
import { useQuery } from "../../api/queries";
import { openItem, useWaiting } from "../../board/inbox";
import { CodeReview } from "../../changes/CodeReview";
import { go, usePlace, useRun } from "../../store";
import { Button, Empty, Section, useKeys } from "../../ui";
import { Failure, LongList } from "../common/parts";
import { useRequests } from "../common/requests";
import { callOf, RequestSheet } from "./RequestSheet";
import { Review } from "./Review";
import { useWords } from "./words";

/** Questions are answered in the conversation. */
function useInbox() {
  const { project, run, status } = useRun();
  const { data, error } = useQuery("review_list", run);
  const requests = useRequests(project)?.filter(({ kind }) => kind !== "question");
  const isKnown = !!status && !!requests && (!run || !!data);
  const elsewhere = useWaiting(project).filter(({ kind, context }) => kind === "review" && context !== run?.context);
  return { project, run, error, isKnown, elsewhere, reviews: data?.reviews ?? [], requests: requests ?? [] };
}

export function useInboxCount(): number {
  const { reviews, requests, elsewhere } = useInbox();
  return reviews.length + elsewhere.length + requests.length;
}

export function ReviewInbox() {
  const words = useWords();
  const { project, run, error, isKnown, reviews, requests, elsewhere } = useInbox();
  const [askedFor] = useState(usePlace.getState().item);
  const entries = [
    ...reviews.map((review) => ({
      id: review.artifactId,
      Icon: review.amendment || review.isCode ? FileDiff : FileText,
      title: review.artifactId,
      about: [review.amendment && words.amendment, words.revision(review.revision)].filter(Boolean).join(" · "),
      sheet: review.isCode ? (
        <CodeReview isAskedFor={askedFor === review.artifactId} />
      ) : (
        <Review key={`${run!.context}/${review.artifactId}`} run={run!} review={review} />
      ),
    })),
    ...requests.map((request) => ({
      id: request.id,
      Icon: callOf(request) ? Wrench : ShieldQuestion,
      title: words.kinds[request.kind] ?? request.kind,
      about: callOf(request)?.tool ?? request.summary.slice(0, 200),
      sheet: <RequestSheet key={request.id} project={project!} request={request} />,
    })),
  ];
  const item = usePlace((place) => place.item);
  const index = Math.max(
    0,
    entries.findIndex(({ id }) => id === item),
  );
  const shown = isKnown ? entries[index] : undefined;
  // Once it is named, what arrives later cannot take its place under the person's fingers.
  useEffect(() => {
    if (shown && shown.id !== item) go({ item: shown.id });
  }, [shown?.id, item]);
  const move = (step: number) => entries[index + step] && go({ item: entries[index + step]!.id });
  useKeys({ n: () => move(1), p: () => move(-1) });

  if (error && !shown) {
    return (
      <div className="page">
        <Failure error={error} />
      </div>
    );
  }
  const otherRuns = elsewhere.map((other) => (
    <Button key={other.id} small icon={FileText} onClick={() => openItem(other)}>
      {other.context} · {other.subject}
    </Button>
  ));
  if (!shown)
    return (
      isKnown &&
      (otherRuns.length ? (
        <Empty icon={Inbox} title={words.inOtherRuns}>
          <div className="chips">{otherRuns}</div>
        </Empty>
      ) : (
        <Empty icon={Inbox} title={words.empty} hint={words.emptyHint} />
      ))
    );
  return (
    <div className="inbox">
      <div className="inbox-list">
        <Section title={words.inbox}>
          <LongList items={entries}>
            {({ id, Icon, title, about }) => (
              <li key={id}>
                <button className="item" aria-current={id === shown.id} onClick={() => go({ item: id })}>
                  <Icon aria-hidden />
                  <span className="grow">
                    <span className="truncate">{title}</span>
                    <span className="truncate muted small">{about}</span>
                  </span>
                </button>
              </li>
            )}
          </LongList>
        </Section>
        {otherRuns.length > 0 && (
          <Section title={words.inOtherRuns}>
            <div className="chips">{otherRuns}</div>
          </Section>
        )}
      </div>
      {shown.sheet}
    </div>
  );
}
