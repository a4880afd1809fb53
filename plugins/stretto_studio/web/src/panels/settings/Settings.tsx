import "./settings.css";
import { useTeam } from "../../api/team";
import { go, type Preferences, usePlace, usePreferences } from "../../store";
import { Select, Tabs } from "../../ui";
import { Models } from "./Models";
import { Heading } from "./parts";
import { Project } from "./Project";
import { Roles } from "./Roles";
import { Servers } from "./Servers";
import { Skills } from "./Skills";
import { useWords } from "./words";

const PAGES = {
  models: Models,
  servers: Servers,
  skills: Skills,
  project: Project,
  roles: Roles,
  appearance: Appearance,
};
const TABS = Object.keys(PAGES) as (keyof typeof PAGES)[];
const TEAM_TABS: typeof TABS = ["roles", "project", "appearance"];

export function Settings() {
  const words = useWords();
  const { member, isLocal } = useTeam();
  const tabs = member ? TEAM_TABS : TABS;
  const tab = usePlace(({ item }) => tabs.find((id) => id === item) ?? tabs[0]!);
  if (!member && !isLocal) return null;
  const Page = PAGES[tab];
  return (
    <>
      <div className="toolbar">
        <Tabs
          label={words.sections}
          value={tab}
          onChange={(item) => go({ item })}
          tabs={tabs.map((id) => ({ id, label: words.tabs[id] }))}
        />
      </div>
      <div className="scroll">
        <div className="page stack">
          <Page />
        </div>
      </div>
    </>
  );
}

function Appearance() {
  const words = useWords();
  const preferences = usePreferences();
  return (
    <>
      <Heading title={words.tabs.appearance} hint={words.appearanceHint} />
      <ul className="plain-list rows">
        {Object.entries(words.preferences).map(([key, [name, choices]]) => (
          <li key={key} className="line preference">
            <h3 className="grow">{name}</h3>
            <Select
              aria-label={name}
              value={preferences[key as Exclude<keyof Preferences, "notifies">]}
              onChange={({ target }) => usePreferences.setState({ [key]: target.value })}
            >
              {Object.entries(choices).map(([value, label]) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </Select>
          </li>
        ))}
      </ul>
    </>
  );
}
