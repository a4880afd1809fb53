import { useState } from "react";
import { call } from "../api/client";
import { refresh } from "../api/queries";
import { go } from "../store";
import { Dialog, Field, Input, toast } from "../ui";
import { type Draft, forgetDraft, isUnsaved, load, save } from "./draft";
import { useWords } from "./words";

interface Props {
  draft: Draft;
  onClose: () => void;
}

export function RenamePackDialog({ draft, onClose }: Props) {
  const words = useWords();
  const { pack } = draft.saved;
  const [name, setName] = useState(pack);

  async function rename() {
    const to = name.trim();
    if (to === pack) return;
    if (isUnsaved(draft)) await save();
    await call("pack_rename", { pack, to });
    await load(to);
    go({ pack: to }, { replace: true });
    forgetDraft(pack);
    refresh("pack_list");
  }

  return (
    <Dialog
      title={words.renamePack}
      description={words.renameHint}
      onClose={onClose}
      submit={{ label: words.rename, run: rename }}
    >
      <Field label={words.packName}>
        <Input required value={name} onChange={({ target }) => setName(target.value)} />
      </Field>
    </Dialog>
  );
}

export function DeletePackDialog({ draft: { saved }, onClose }: Props) {
  const words = useWords();

  async function remove() {
    const { keptIn } = await call("pack_delete", { pack: saved.pack });
    go({ view: "board", pack: undefined }, { replace: true });
    forgetDraft(saved.pack);
    refresh("pack_list");
    toast(words.packKept(keptIn), "neutral");
  }

  return (
    <Dialog
      title={words.deleteNamed(saved.pack)}
      description={words.deletePackHint}
      onClose={onClose}
      submit={{ label: words.deleteIt, danger: true, run: remove }}
    />
  );
}
