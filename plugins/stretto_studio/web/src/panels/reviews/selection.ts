import { type RefObject, useEffect, useState } from "react";

const LONGEST_QUOTE = 600;

interface Passage {
  quote: string;
  range: Range;
  /** The middle of its last line's lower edge, within the container. */
  x: number;
  y: number;
}

function passageIn(container: HTMLElement | null): Passage | undefined {
  const selection = getSelection();
  const [text, article] = [selection?.toString().trim(), container?.querySelector("article")];
  if (!text || !container || !article?.contains(selection!.anchorNode)) return;
  const range = selection!.getRangeAt(0).cloneRange();
  const line = [...range.getClientRects()].findLast((rect) => rect.width > 0);
  if (!line) return;
  const [frame, visible] = [container.getBoundingClientRect(), article.getBoundingClientRect()];
  const half = LONGEST_QUOTE / 2;
  return {
    quote: text.length > LONGEST_QUOTE ? `${text.slice(0, half)} … ${text.slice(-half)}`.toWellFormed() : text,
    range,
    x: Math.min(Math.max(line.left + line.width / 2 - frame.left, 70), frame.width - 70),
    y: Math.min(Math.max(line.bottom, visible.top), visible.bottom - 110) - frame.top,
  };
}

/** The text that is selected in the container's article. */
export function usePassage(container: RefObject<HTMLElement | null>) {
  const [passage, setPassage] = useState<Passage>();
  useEffect(() => {
    const update = () => setPassage(passageIn(container.current));
    const stopped = new AbortController();
    for (const type of ["selectionchange", "scroll"])
      document.addEventListener(type, update, { capture: true, signal: stopped.signal });
    return () => stopped.abort();
  }, []);
  return passage;
}

/** Marks the ranges without touching the document, which React owns. */
export function useHighlights(ranges: Range[]) {
  useEffect(() => {
    CSS.highlights?.set("commented", new Highlight(...ranges));
    return () => void CSS.highlights?.delete("commented");
  });
}
