import { ArrowUp, Play, Route, Square } from "lucide-react";
import { useEffect, useState } from "react";
import { askToStart } from "../../projects/starting";
import { Button, IconButton } from "../../ui";
import { Avatar, useRoles } from "../common/roles";
import { changeSeat, destination, type Match, matchesFor, takeTurn, useSeat } from "./chat";
import { submitOnEnter } from "./Questions";
import { useWords } from "./words";

const PAUSE_MS = 250;

export function Composer({ project, role: current, isAsked }: { project?: string; role?: string; isAsked: boolean }) {
  const words = useWords();
  const { agent, open, draft, turn } = useSeat(project, (seat) => seat);
  const roles = useRoles(project).data?.roles;
  const [matches, setMatches] = useState<Match[]>([]);
  useEffect(() => {
    if (agent || !draft.trim()) return setMatches([]);
    const stopped = new AbortController();
    const ask = () =>
      matchesFor(project, draft, stopped.signal).then((found) => stopped.signal.aborted || setMatches(found));
    const timer = setTimeout(ask, PAUSE_MS);
    return () => {
      clearTimeout(timer);
      stopped.abort();
    };
  }, [project, agent, draft]);
  const { id, role, reason } = destination(project, { agent, open }, matches, roles);
  const leaves = !!open && !id && !!draft.trim();
  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        if (draft.trim()) void takeTurn(project, { text: draft });
      }}
    >
      <textarea
        aria-label={words.message}
        placeholder={isAsked ? words.answerPlaceholder : words.placeholder}
        value={draft}
        onChange={({ target }) => changeSeat(project, { draft: target.value })}
        onKeyDown={submitOnEnter}
      />
      <div className="row">
        {role ? <Avatar role={role} /> : project && <Route className="muted" aria-hidden />}
        <span className="grow truncate small muted" title={reason}>
          {role ? (leaves ? words.newWith : words.to)(role) : project && words.byIntent}
        </span>
        {leaves && !agent && current !== role && roles?.some(({ id }) => id === current) && (
          <Button small variant="ghost" onClick={() => changeSeat(project, { agent: current })}>
            {words.stay}
          </Button>
        )}
        {draft.trim() && (
          <IconButton
            icon={Play}
            label={words.asRun}
            onClick={() => askToStart({ kind: "iteration", request: draft })}
          />
        )}
        {turn ? (
          <IconButton key="stop" variant="secondary" icon={Square} label={words.stop} onClick={turn.stop} />
        ) : (
          <IconButton type="submit" variant="primary" icon={ArrowUp} label={words.send} disabled={!draft.trim()} />
        )}
      </div>
    </form>
  );
}
