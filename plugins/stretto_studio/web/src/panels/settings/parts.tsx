import { Pencil, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Dialog, IconButton, Prose, useCommonWords } from "../../ui";
import { useWords } from "./words";

export function Heading({ title, hint, children }: { title: string; hint: string; children?: ReactNode }) {
  return (
    <div className="row settings-head">
      <div className="grow">
        <h2>{title}</h2>
        <p className="muted">
          <Prose>{hint}</Prose>
        </p>
      </div>
      {children}
    </div>
  );
}

export const Nothing = ({ children }: { children: string }) => <p className="settings-nothing muted">{children}</p>;

export function RowActions({
  name,
  onEdit,
  remove,
  removal,
}: {
  name: string;
  onEdit: () => void;
  remove?: () => Promise<unknown>;
  /** What that is called, if it is not the removal of the whole row. */
  removal?: string;
}) {
  const words = { ...useCommonWords(), ...useWords() };
  const [isAsking, setAsking] = useState(false);
  return (
    <div className="row settings-actions">
      <IconButton icon={Pencil} label={words.edit(name)} onClick={onEdit} />
      {remove && (
        <IconButton icon={Trash2} label={removal ?? words.removeNamed(name)} onClick={() => setAsking(true)} />
      )}
      {isAsking && remove && (
        <Dialog
          title={removal ?? words.removeNamed(name)}
          onClose={() => setAsking(false)}
          submit={{ label: words.remove, run: remove, danger: true }}
        />
      )}
    </div>
  );
}
