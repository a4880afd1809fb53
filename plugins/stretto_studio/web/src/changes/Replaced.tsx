import { X } from "lucide-react";
import { useState } from "react";
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import { call } from "../api/client";
import type { InRun, Result } from "../api/operations";
import { refresh } from "../api/queries";
import { Button, Dialog, IconButton, Notice } from "../ui";
import { useWords } from "./words";

type Replacement = Result<"code_bring_back">;

export const keyOf = (run: InRun) => JSON.stringify([run.project_name, run.context]);

const useReplaced = create<Record<string, Replacement | undefined>>()(
  persist(() => ({}), { name: "stretto.replaced", storage: createJSONStorage(() => sessionStorage) }),
);

export const noteReplaced = (run: InRun, replaced?: Replacement) => useReplaced.setState({ [keyOf(run)]: replaced });

/** What a rewind has just written into the folder, with the way to undo that. */
export function Replaced({ run }: { run: InRun }) {
  const words = useWords();
  const replaced = useReplaced((all) => all[keyOf(run)]);
  const [isAsking, setAsking] = useState(false);
  if (!replaced) return null;

  async function bringBack() {
    noteReplaced(run, await call("code_bring_back", { ...run, number: replaced!.copy! }));
    refresh("code_diff");
  }

  const actions = (
    <>
      {replaced.copy && (
        <Button small onClick={() => setAsking(true)}>
          {words.bringBack}
        </Button>
      )}
      <IconButton small icon={X} label={words.dismiss} onClick={() => noteReplaced(run)} />
    </>
  );
  return (
    <>
      <Notice tone="accent" actions={actions}>
        {words.replaced(replaced.total)} {replaced.spared.length > 0 && `${words.spared(replaced.spared.join(", "))} `}
        {replaced.bringBack && <code>{replaced.bringBack}</code>}
      </Notice>
      {isAsking && (
        <Dialog
          title={words.bringBackTitle(replaced.copy!)}
          description={words.bringBackHint}
          onClose={() => setAsking(false)}
          submit={{ label: words.bringBack, run: bringBack }}
        />
      )}
    </>
  );
}
