import { Languages, LayoutDashboard, LogOut, Moon, Settings, Sun, User } from "lucide-react";
import { changeToken } from "../api/client";
import { useTeam } from "../api/team";
import { useInbox } from "../board/inbox";
import { Indicator } from "../light/Light";
import { ToolsPanel } from "../panels";
import { PackList, ProjectList } from "../projects/ProjectList";
import { go, useLook, usePlace, usePreferences } from "../store";
import { Count, IconButton } from "../ui";
import { Boundary } from "./Boundary";
import { useWords } from "./words";

export function LeftColumn({ hidden }: { hidden: boolean }) {
  const words = useWords();
  const isDark = useLook((look) => look.theme === "dark");
  const view = usePlace((place) => place.view);
  const waiting = useInbox().length;
  const { member, isLocal } = useTeam();
  return (
    <nav className="column-left" aria-label={words.sidebar} hidden={hidden}>
      <div className="brand">
        <svg viewBox="0 0 20 20" aria-hidden>
          <rect width="20" height="20" rx="5.5" />
          <path d="M4.5 6.2h7M6.5 10h7M8.5 13.8h7" />
        </svg>
        <h1 className="grow">Stretto</h1>
        <Indicator />
      </div>
      <button className="item" aria-current={view === "board"} onClick={() => go({ view: "board" })}>
        <LayoutDashboard aria-hidden />
        <span className="grow">{words.views.board}</span>
        <Count value={waiting} tone="waiting" />
      </button>
      <div className="scroll column-left-lists">
        <Boundary>
          <ProjectList />
          {isLocal && <PackList />}
        </Boundary>
        <Boundary>{isLocal && <ToolsPanel />}</Boundary>
      </div>
      {member && (
        <div className="row member">
          <User className="muted" aria-hidden />
          <span className="grow truncate">{member.name}</span>
          <IconButton icon={LogOut} label={words.signOut} onClick={() => changeToken("")} />
        </div>
      )}
      <div className="column-left-foot">
        <button className="item" aria-current={view === "settings"} onClick={() => go({ view: "settings" })}>
          <Settings aria-hidden />
          {words.views.settings}
        </button>
        <IconButton
          icon={Languages}
          label={words.otherLanguage}
          onClick={() => usePreferences.setState(({ language }) => ({ language: language === "en" ? "zh" : "en" }))}
        />
        <IconButton
          icon={isDark ? Sun : Moon}
          label={isDark ? words.toLight : words.toDark}
          onClick={() => usePreferences.setState({ theme: isDark ? "light" : "dark" })}
        />
      </div>
    </nav>
  );
}
