import "./shell.css";
import { useConnection } from "../api/events";
import { Notifier } from "../board/notifications";
import { NewPackDialog } from "../editor/NewPackDialog";
import { EdgeGlow } from "../light/Light";
import { ProjectDialogs } from "../projects/dialogs";
import { usePlace } from "../store";
import { Toasts } from "../ui";
import { closeColumns, useColumns } from "./columns";
import { LeftColumn } from "./LeftColumn";
import { MiddleColumn } from "./MiddleColumn";
import { RightColumn } from "./RightColumn";
import { SignIn } from "./SignIn";

export function App() {
  const isLocked = useConnection((state) => state === "unauthorized");
  const { left, right } = useColumns();
  const isWide = usePlace(({ view }) => view === "board" || view === "changes");
  if (isLocked) return <SignIn />;
  return (
    <div className="shell">
      <LeftColumn hidden={!left} />
      <MiddleColumn />
      {(left || (right && !isWide)) && <div className="shell-shade" onClick={closeColumns} />}
      <RightColumn hidden={!right || isWide} />
      <ProjectDialogs />
      <NewPackDialog />
      <Toasts />
      <EdgeGlow />
      <Notifier />
    </div>
  );
}
