import { type KeyboardEvent, useEffect, useState } from "react";
import { ApiError, call } from "../api/client";
import type { Args, InRun, Result } from "../api/operations";
import {
  Button,
  Checkbox,
  CodeBlock,
  Dialog,
  Field,
  Input,
  messageOf,
  Notice,
  Prose,
  TextArea,
  useCommonWords,
} from "../ui";
import { Names } from "./Evidence";
import { useWords } from "./words";

type Order = Omit<Args<"run_ship">, "project_name">;
type Shipment = Result<"run_ship">;

const LISTED = 200;
const TYPING_MS = 300;

let last: Promise<unknown> = Promise.resolve();

/** The engine takes one ship at a time in a folder, dry runs included. */
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = last.then(work);
  last = result.catch(() => {});
  return result;
}

/** Enter in a field or on a checkbox would commit. */
const ignoreEnter = (event: KeyboardEvent) => event.key === "Enter" && event.preventDefault();

/** Shows what would be committed, and commits exactly that. */
export function ShipDialog({ run, onClose }: { run: InRun; onClose: () => void }) {
  const words = useWords();
  const { optional } = useCommonWords();
  const [order, setOrder] = useState<Order>({ receipt: true, include: [] });
  const [message, setMessage] = useState<string>();
  const [tries, setTries] = useState(0);
  const [answer, setAnswer] = useState<{ order?: Order; plan?: Shipment; error?: unknown }>({});
  const [refusal, setRefusal] = useState<unknown>();
  const [isBusy, setBusy] = useState(false);
  const [done, setDone] = useState<Shipment>();
  const { plan } = answer;
  const error = refusal ?? answer.error;
  const change = (change: Order) => (setOrder({ ...order, ...change }), setRefusal(undefined));

  useEffect(() => {
    let isWanted = true;
    const ask = () =>
      inTurn(async () => {
        if (!isWanted) return;
        const found = await call("run_ship", { ...run, ...order, dry_run: true }).then(
          (plan) => ({ plan }),
          (error) => ({ error }),
        );
        if (isWanted) setAnswer({ order, ...found });
      });
    const timer = setTimeout(ask, answer.order ? TYPING_MS : 0);
    return () => ((isWanted = false), clearTimeout(timer));
  }, [order, tries]);

  async function ship() {
    setRefusal(undefined);
    if (!plan) return setTries(tries + 1);
    setBusy(true);
    try {
      // The engine refuses if the commit would be another than the plan on the screen.
      const asked = { ...run, ...order, message: message?.trim() || undefined, plan: plan.plan };
      setDone(await inTurn(() => call("run_ship", asked)));
    } catch (error) {
      // A push may have failed after the commit was made.
      setTries(tries + 1);
      setRefusal(error);
    } finally {
      setBusy(false);
    }
  }

  if (done) return <Shipped shipment={done} onClose={onClose} />;
  const commits = !plan?.commit;
  const label = order.pr ? words.openPullRequest : order.push ? words.push(commits) : words.commit;
  const hasWork = commits || order.push || order.pr || order.branch;
  return (
    <Dialog
      wide
      title={words.shipTitle(run.context!)}
      description={words.shipHint}
      onClose={onClose}
      submit={
        hasWork
          ? { label: answer.error ? words.tryAgain : label, run: ship, stays: true, disabled: answer.order !== order }
          : undefined
      }
    >
      <Field label={words.branch} note={optional} hint={words.branchHint}>
        <Input
          className="mono"
          placeholder={plan?.branch}
          value={order.branch ?? ""}
          onChange={({ target }) => change({ branch: target.value.trim() || undefined })}
          onKeyDown={ignoreEnter}
        />
      </Field>
      {commits && (
        <Field label={words.message}>
          <TextArea value={message ?? plan?.message ?? ""} onChange={({ target }) => setMessage(target.value)} />
        </Field>
      )}
      <div className="ship-options" onKeyDown={ignoreEnter}>
        {commits && (
          <Checkbox
            label={words.withReceipt}
            checked={order.receipt}
            onChange={({ target }) => change({ receipt: target.checked })}
          />
        )}
        <Checkbox
          label={words.alsoPush}
          checked={!!(order.push || order.pr)}
          onChange={({ target }) => change({ push: target.checked, pr: false })}
        />
        <Checkbox
          label={words.alsoPullRequest}
          checked={!!order.pr}
          onChange={({ target }) => change({ pr: target.checked })}
        />
      </div>
      {!answer.order && <p className="muted">{words.loading}</p>}
      {isBusy && (
        <p className="muted" role="status">
          {words.shipping}
        </p>
      )}
      {!!error && (
        <Notice
          tone="danger"
          actions={error instanceof ApiError && <WaysOn error={error} order={order} onChoose={change} />}
        >
          <Prose>{messageOf(error)}</Prose>
        </Notice>
      )}
      {plan && <Plan plan={plan} isUnchecked={!!order.unchecked} />}
    </Dialog>
  );
}

function Plan({ plan, isUnchecked }: { plan: Shipment; isUnchecked: boolean }) {
  const words = useWords();
  const lists = {
    [words.toCommit(plan.branch)]: plan.files.map(({ path, status }) => `${path} (${words.statuses[status]})`),
    [words.runCommits]: plan.runCommits,
    [words.alsoPushed(plan.remote ?? "")]: plan.alsoPushed,
    [words.leftOut]: plan.leftOut,
  };
  const beforeCommit = plan.uncheckable ? words.cannotCheck : words.willCheck;
  return (
    <>
      {plan.commit ? (
        <Notice tone="success">{words.shipped(plan.commit.slice(0, 10), plan.branch)}</Notice>
      ) : (
        <Notice tone={plan.checked === "run" ? "success" : "running"}>
          {plan.checked === "no" && !isUnchecked ? beforeCommit : words.checked[plan.checked]}
          {plan.difference && <Prose>{[plan.difference, plan.uncheckable].filter(Boolean).join(" ")}</Prose>}
        </Notice>
      )}
      {Object.entries(lists).map(
        ([title, names = []]) =>
          names.length > 0 && (
            <div key={title}>
              <h3 className="small">{title}</h3>
              <Names
                names={names.length > LISTED ? [...names.slice(0, LISTED), words.more(names.length - LISTED)] : names}
              />
            </div>
          ),
      )}
    </>
  );
}

/** The options that a refusal offers, other than those that have a field in the dialog. */
function WaysOn({ error, order, onChoose }: { error: ApiError; order: Order; onChoose: (change: Order) => void }) {
  const words = useWords();
  const { options = [], paths = [] } = error.details as { options?: string[]; paths?: string[] };
  const ways: [string, string, Order][] = [
    ["without_edits", words.withoutEdits, { without_edits: true }],
    ["include", words.include(paths.length), { include: [...order.include!, ...paths] }],
    ["unchecked", words.unchecked, { unchecked: true }],
  ];
  return ways.map(
    ([option, label, change]) =>
      options.includes(option) && (
        <Button key={label} small onClick={() => onChoose(change)}>
          {label}
        </Button>
      ),
  );
}

function Shipped({ shipment, onClose }: { shipment: Shipment; onClose: () => void }) {
  const words = useWords();
  const { commit, branch, remote, checked, notes, pullRequest } = shipment;
  return (
    <Dialog wide title={words.shippedTitle(shipment.context)} onClose={onClose}>
      <Notice tone="success">
        {words.shipped(commit!.slice(0, 10), branch)} {remote && words.pushed(remote)}
      </Notice>
      {checked !== "run" && (
        <Notice tone={checked === "again" ? "neutral" : "running"}>{words.checked[checked]}</Notice>
      )}
      {notes.map((note) => (
        <Notice key={note} tone="neutral">
          {note}
        </Notice>
      ))}
      {pullRequest?.url && (
        <a href={/^https?:/.test(pullRequest.url) ? pullRequest.url : undefined} target="_blank" rel="noreferrer">
          {pullRequest.url}
        </a>
      )}
      {pullRequest && !pullRequest.url && (
        <>
          <Notice tone="running">
            {pullRequest.problem ?? words.noProgram} {words.pasteThis}
          </Notice>
          <CodeBlock>{`${pullRequest.title}\n\n${pullRequest.body}`}</CodeBlock>
        </>
      )}
    </Dialog>
  );
}
