import { type ComponentProps, useEffect, useRef, useState } from "react";
import { attempt, Button, Kbd, useKeys } from "../../ui";

const GLANCE_MS = 400;
const ALT = /Mac|iP/.test(navigator.platform) ? "⌥" : "Alt ";

/** False for a moment after an item appears, so that a key meant for the one before cannot judge it. */
export function useSeen(): boolean {
  const [isSeen, setSeen] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSeen(true), GLANCE_MS);
    return () => clearTimeout(timer);
  }, []);
  return isSeen;
}

/** Runs one piece of work at a time, so that a double click gives one verdict. */
export function useOnce() {
  const isBusy = useRef(false);
  return async (work: () => Promise<unknown>) => {
    if (isBusy.current) return;
    isBusy.current = true;
    await attempt(work());
    isBusy.current = false;
  };
}

/**
 * A button with a letter of its own, which takes Alt so that no typing presses it.
 * A key that is held down counts once, so it cannot judge the next item unseen.
 */
export function KeyButton({
  shortcut,
  run,
  children,
  ...rest
}: ComponentProps<typeof Button> & { shortcut: string; run: () => unknown }) {
  useKeys({ [`alt+${shortcut.toLowerCase()}`]: (event) => !event.repeat && !rest.disabled && run() });
  return (
    <Button aria-keyshortcuts={`Alt+${shortcut}`} onClick={(event) => event.detail < 2 && run()} {...rest}>
      {children}
      <span className="key-hint" aria-hidden>
        <Kbd>
          {ALT}
          {shortcut}
        </Kbd>
      </span>
    </Button>
  );
}
