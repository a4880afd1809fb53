import { type ComponentProps, createContext, type ReactNode, use, useId } from "react";
import { Prose } from "./parts";

const FieldIds = createContext<{ id?: string; "aria-describedby"?: string }>({});

/** Gives the control inside it a label and a hint. */
export function Field({
  label,
  hint,
  note,
  children,
}: {
  label: string;
  hint?: ReactNode;
  note?: string;
  children: ReactNode;
}) {
  const id = useId();
  return (
    <div className="field">
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {note && <span className="muted">{note}</span>}
      </div>
      <FieldIds value={{ id, "aria-describedby": hint ? `${id}-hint` : undefined }}>{children}</FieldIds>
      {hint && (
        <p id={`${id}-hint`} className="field-hint">
          {typeof hint === "string" ? <Prose>{hint}</Prose> : hint}
        </p>
      )}
    </div>
  );
}

export function Input({ className = "", suggestions, ...rest }: ComponentProps<"input"> & { suggestions?: string[] }) {
  const listId = useId();
  return (
    <>
      <input
        className={`input ${className}`}
        autoComplete="off"
        spellCheck={false}
        list={suggestions && listId}
        {...use(FieldIds)}
        {...rest}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function TextArea({ className = "", ...rest }: ComponentProps<"textarea">) {
  return <textarea className={`input ${className}`} {...use(FieldIds)} {...rest} />;
}

export function Select({ className = "", ...rest }: ComponentProps<"select">) {
  return <select className={`input ${className}`} {...use(FieldIds)} {...rest} />;
}

export function Checkbox({ label, hint, ...rest }: ComponentProps<"input"> & { label: string; hint?: string }) {
  const id = useId();
  const box = (
    <label className="checkbox">
      <input type="checkbox" aria-describedby={hint ? id : undefined} {...rest} />
      {label}
    </label>
  );
  if (!hint) return box;
  return (
    <div className="field">
      {box}
      <p id={id} className="field-hint">
        <Prose>{hint}</Prose>
      </p>
    </div>
  );
}
