import { FileText } from "lucide-react";
import { useState } from "react";
import type { InRun } from "../api/operations";
import { HistoryDialog } from "../panels/documents/HistoryDialog";

/** Artifacts by name. A click opens one. */
export function ArtifactChips({ run, names }: { run: Required<InRun>; names: string[] }) {
  const [shown, setShown] = useState<string>();
  return (
    <>
      <div className="chips">
        {names.map((name) => (
          <button key={name} className="tag" onClick={() => setShown(name)}>
            <FileText aria-hidden />
            {name}
          </button>
        ))}
      </div>
      {shown && <HistoryDialog run={run} artifact={shown} onClose={() => setShown(undefined)} />}
    </>
  );
}
