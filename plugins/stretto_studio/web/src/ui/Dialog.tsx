import { X } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { Button, IconButton } from "./Button";
import { Notice } from "./parts";
import { messageOf } from "./toasts";
import { useWords } from "./words";

interface Props {
  title: string;
  description?: string;
  onClose: () => void;
  /** The main button. The dialog closes when `run` succeeds, unless it `stays`, and shows what it throws. */
  submit?: { label: string; run: () => unknown; danger?: boolean; stays?: boolean; disabled?: boolean };
  wide?: boolean;
  /** What is typed in it is kept elsewhere, so closing it loses nothing. */
  keepsText?: boolean;
  children?: ReactNode;
}

/** A modal form. It is open for as long as it is rendered. */
export function Dialog({ title, description, onClose, submit, wide, keepsText, children }: Props) {
  const words = useWords();
  const titleId = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const [isBusy, setBusy] = useState(false);
  const [fault, setFault] = useState("");
  const [hasText, setHasText] = useState(false);
  const [isAsking, setAsking] = useState(false);

  useEffect(() => {
    if (!hasText) return;
    const ask = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [hasText]);

  // It is the last thing in a body that may be longer than the window.
  useEffect(() => {
    if (fault) dialog.current!.querySelector(".dialog-body > :last-child")!.scrollIntoView({ block: "nearest" });
  }, [fault]);

  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    element.querySelector<HTMLElement>(".dialog-body :is(input, textarea, select)")?.focus();
    return () => element.close();
  }, []);

  async function onSubmit(event: SyntheticEvent) {
    event.preventDefault();
    event.stopPropagation();
    if (isBusy || submit?.disabled) return;
    setBusy(true);
    setFault("");
    try {
      await submit?.run();
      if (!submit?.stays) return onClose();
      setBusy(false);
      setHasText(false);
    } catch (error) {
      setFault(messageOf(error));
      setBusy(false);
    }
  }

  return (
    <dialog
      ref={dialog}
      className="dialog"
      data-wide={wide}
      aria-labelledby={titleId}
      onCancel={onClose}
      onKeyDown={(event) => {
        // A browser lets a page refuse only the first `cancel`, so the key itself is stopped.
        if (event.key !== "Escape" || !hasText) return;
        event.preventDefault();
        setAsking(!event.nativeEvent.isComposing);
      }}
    >
      <form
        onInput={({ target }) => {
          if (submit && !keepsText && (target as Element).matches("textarea, input:not([type=checkbox])"))
            setHasText(true);
          setAsking(false);
        }}
        onSubmit={onSubmit}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()
        }
      >
        <div className="dialog-head">
          <div className="grow">
            <h2 id={titleId}>{title}</h2>
            {description && <p className="muted">{description}</p>}
          </div>
          <IconButton icon={X} label={words.close} onClick={onClose} />
        </div>
        <div className="dialog-body stack">
          {children}
          {fault && <Notice tone="danger">{fault}</Notice>}
        </div>
        {submit && (
          <div className="dialog-foot row">
            <span className="grow small muted" role="status">
              {isAsking && words.hasText}
            </span>
            <Button variant="ghost" onClick={onClose}>
              {words.cancel}
            </Button>
            <Button
              type="submit"
              variant={submit.danger ? "danger" : "primary"}
              aria-disabled={isBusy || submit.disabled}
            >
              {submit.label}
            </Button>
          </div>
        )}
      </form>
    </dialog>
  );
}
