import "./conversation.css";
import { Cpu, MessagesSquare, SquarePen } from "lucide-react";
import { useDeferredValue, useEffect, useLayoutEffect, useRef } from "react";
import { ApiError, call } from "../../api/client";
import { useTeam } from "../../api/team";
import { go, usePlace } from "../../store";
import { attempt, Button, Empty, IconButton, messageOf, Notice, Prose, Select, StatusIcon } from "../../ui";
import { useProfiles } from "../common/models";
import { Failure, isAbsent } from "../common/parts";
import { Arguments, CallVerdict, type Settlement, spelledOut, useRequests } from "../common/requests";
import { useRoles } from "../common/roles";
import { Markdown } from "../documents/Markdown";
import { changeSeat, seatIn, takeTurn, useSeat } from "./chat";
import { Composer } from "./Composer";
import { Questions } from "./Questions";
import { Transcript } from "./Transcript";
import { awaitedIn, type Entry, type Listed, useConversations, useTranscript } from "./transcripts";
import { useWords } from "./words";

const NEAR_END = 60;

export function Conversation() {
  const words = useWords();
  const project = usePlace((place) => place.project);
  const { agent, open, turn, fault } = useSeat(project, (seat) => seat);
  const { member, isLocal } = useTeam();
  const { data, error } = useConversations(project);
  const listed = data?.conversations.find(({ id }) => id === open);
  const own = turn && turn.id === open ? turn : undefined;
  const transcript = useTranscript(project, open, listed?.seq ?? 0, !!own);
  const { entries } = transcript;
  const streamed = useDeferredValue(own?.streamed);
  const [awaited, last] = [awaitedIn(entries), entries.at(-1)];
  const isChat = entries[0]?.type === "opened" && entries[0].kind === "chat";
  const isThinking = own ? last?.type !== "tool_start" : !!last && last.type !== "done" && last.type !== "tool_start";
  useTasksFollowed(project, data?.conversations);

  const log = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const lastSaid = entries.findLast(({ type }) => type === "user");
  useLayoutEffect(() => void (isAtEnd.current = true), [open, lastSaid]);
  useLayoutEffect(() => {
    if (isAtEnd.current) log.current!.scrollTop = log.current!.scrollHeight;
  });

  return (
    <>
      {!!data?.conversations.length && <Chooser project={project} conversations={data.conversations} />}
      <div
        ref={log}
        className="scroll transcript"
        role="log"
        aria-label={words.transcript}
        aria-busy={!!own}
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END)
        }
      >
        {(project || isLocal) && <Failure error={error ?? transcript.error} plugin="agent" />}
        {!open && data && isLocal && <Welcome project={project} agent={agent} />}
        {!open && member && <Empty icon={MessagesSquare} title={words.noChat} hint={words.noChatHint} />}
        <Transcript key={open} entries={entries} />
        {own?.streamed && streamed ? (
          <Markdown text={streamed} />
        ) : (
          isThinking && <p className="thinking">{words.thinking}</p>
        )}
        {awaited?.type === "approval" && !turn && (
          <Approval project={project} id={open!} call={awaited} isChat={isChat} />
        )}
        {isChat && !turn && last?.type === "done" && ["cancelled", "blocked"].includes(last.status) && (
          <div>
            <Button small onClick={() => takeTurn(project, { id: open })}>
              {words.carryOn}
            </Button>
          </div>
        )}
        {fault && (
          <Notice tone="danger">
            <Prose>{messageOf(new ApiError(fault.code, fault.message))}</Prose>
          </Notice>
        )}
      </div>
      {project && <Questions key={project} project={project} />}
      {isLocal && !isAbsent(error) && (
        <Composer project={project} role={listed?.role ?? undefined} isAsked={isChat && awaited?.type === "question"} />
      )}
    </>
  );
}

/** Shows the task that an agent has taken up, unless the person is in a chat or is watching another at work. */
function useTasksFollowed(project: string | undefined, conversations: Listed[] = []) {
  const agent = useSeat(project, (seat) => seat.agent);
  const working = conversations.filter(
    ({ kind, status, role }) =>
      kind === "task" && ["running", "waiting"].includes(status) && (!agent || role === agent),
  );
  const ids = working.map(({ id }) => id);
  useEffect(() => {
    const { open, draft, turn } = seatIn(project);
    const isFree = !draft && !turn && (!open || conversations.find(({ id }) => id === open)?.kind === "task");
    if (ids[0] && isFree && !ids.includes(open!)) changeSeat(project, { open: ids[0] });
  }, [project, ids.join()]);
}

function Chooser({ project, conversations }: { project?: string; conversations: Listed[] }) {
  const words = useWords();
  const open = useSeat(project, (seat) => seat.open);

  function show(id: string) {
    const role = conversations.find((one) => one.id === id)?.role ?? undefined;
    changeSeat(project, {
      open: id || undefined,
      fault: undefined,
      ...(id && seatIn(project).agent && { agent: role }),
    });
  }

  return (
    <div className="row chooser">
      <Select aria-label={words.which} value={open ?? ""} onChange={({ target }) => show(target.value)}>
        <option value="">{words.newChat}</option>
        {(["chat", "task"] as const).map((kind) => {
          const members = conversations.filter((one) => one.kind === kind);
          return (
            members.length > 0 && (
              <optgroup key={kind} label={kind === "chat" ? words.chats : words.tasks}>
                {members.map(({ id, role, title, context }) => (
                  <option key={id} value={id}>
                    {[role, title, kind === "task" && `${context}, ${id}`].filter(Boolean).join(" · ")}
                  </option>
                ))}
              </optgroup>
            )
          );
        })}
      </Select>
      <IconButton icon={SquarePen} label={words.newChat} onClick={() => show("")} />
    </div>
  );
}

function Welcome({ project, agent }: { project?: string; agent?: string }) {
  const words = useWords();
  const profiles = useProfiles().data?.models;
  const role = useRoles(project).data?.roles.find(({ id }) => id === agent);
  if (profiles?.length === 0) {
    return (
      <Empty icon={Cpu} title={words.noModel} hint={words.noModelHint}>
        <Button onClick={() => go({ view: "settings", item: "models" })}>{words.addModel}</Button>
      </Empty>
    );
  }
  return (
    <Empty
      icon={MessagesSquare}
      title={role ? words.talkTo(role.id) : words.welcome}
      hint={role ? role.description : project && words.welcomeHint}
    />
  );
}

interface ApprovalProps {
  project?: string;
  id: string;
  call: Extract<Entry, { type: "approval" }>;
  isChat: boolean;
}

function Approval({ project, id, call: { tool, arguments: asked, requestId }, isChat }: ApprovalProps) {
  const words = useWords();
  const requests = useRequests(project);
  const request = requests?.find((one) => one.id === requestId);
  if (requestId && !request) {
    return (
      requests &&
      isChat && (
        <div>
          <Button small onClick={() => takeTurn(project, { id })}>
            {words.carryOn}
          </Button>
        </div>
      )
    );
  }
  // The request has the arguments with their secrets masked.
  const given = (request?.subject?.arguments as typeof asked | undefined) ?? asked;
  const warning = request?.subject?.warning;
  const settle = (approval: Settlement) =>
    isChat
      ? takeTurn(project, { id, approval })
      : attempt(call("request_confirm", { project_name: project!, request_id: requestId!, ...approval }));
  return (
    <div className="stack asking" data-tone="waiting">
      <div className="row">
        <StatusIcon state="waiting" />
        <h3 className="wrap">{words.asksToCall(spelledOut(tool))}</h3>
      </div>
      {typeof warning === "string" && <Notice tone="danger">{spelledOut(warning)}</Notice>}
      <Arguments value={given} />
      <CallVerdict {...{ tool, given, settle }} />
    </div>
  );
}
