import { useState } from "react";

/** Text that the person is typing. It outlasts a reload and a visit elsewhere, until it is set to nothing. */
export function useKept(...place: (string | null | undefined)[]): [string, (text: string) => void] {
  const key = `stretto.typed:${JSON.stringify(place)}`;
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  function keep(next: string) {
    setText(next);
    if (next) sessionStorage.setItem(key, next);
    else sessionStorage.removeItem(key);
  }
  return [text, keep];
}
