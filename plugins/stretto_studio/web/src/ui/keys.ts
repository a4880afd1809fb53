import { useEffect, useEffectEvent } from "react";

export const isTyping = (target: EventTarget | null) =>
  target instanceof HTMLElement &&
  (target.isContentEditable || target.matches("input:not([type=checkbox]), textarea, select"));

/**
 * Page-wide shortcuts, named like "a", "delete", "alt+arrowup" or "mod+shift+z", where mod is Ctrl or Command.
 * They rest while a dialog is open and, unless listed in `whileTyping`, while a field has the focus.
 */
export function useKeys(handlers: Record<string, (event: KeyboardEvent) => unknown>, whileTyping: string[] = []) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const held = [(event.ctrlKey || event.metaKey) && "mod", event.altKey && "alt", event.shiftKey && "shift"];
    // On a Mac, Alt turns a letter into another sign.
    const isChanged = event.altKey && event.code?.startsWith("Key") && !/^[a-z]$/i.test(event.key);
    const name = [...held.filter(Boolean), (isChanged ? event.code.slice(3) : event.key)?.toLowerCase()].join("+");
    const handler = handlers[name];
    if (!handler || event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
    if (isTyping(event.target) && !whileTyping.includes(name)) return;
    event.preventDefault();
    handler(event);
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
