import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import type { Line } from "./patch";

export interface Comment {
  id: number;
  revision: number;
  path: string;
  /** Lines of the new file. One that was removed has the number of the line that now stands there. */
  first: number;
  last: number;
  isRemoved: boolean;
  /** The text of its last line. */
  code: string;
  text: string;
}

interface Draft {
  overall: string;
  comments: Comment[];
}

const BLANK: Draft = { overall: "", comments: [] };

/** What the person has written and not yet sent, for each run. It outlasts a reload, and a newer revision. */
const useDrafts = create<Record<string, Draft>>()(
  persist(() => ({}), { name: "stretto.lineComments", storage: createJSONStorage(() => sessionStorage) }),
);

export const useDraft = (run: string) => useDrafts((drafts) => drafts[run] ?? BLANK);

const draftOf = (run: string) => useDrafts.getState()[run] ?? BLANK;

export const changeDraft = (run: string, change: Partial<Draft>) =>
  useDrafts.setState({ [run]: { ...draftOf(run), ...change } });

export const discardDraft = (run: string) => useDrafts.setState(({ [run]: _, ...rest }) => rest, true);

export const changeComment = (run: string, id: number, change: Partial<Comment>) =>
  changeDraft(run, { comments: draftOf(run).comments.map((one) => (one.id === id ? { ...one, ...change } : one)) });

export const removeComment = (run: string, id: number) =>
  changeDraft(run, { comments: draftOf(run).comments.filter((one) => one.id !== id) });

/** The comment whose field takes the focus. */
export const useWriting = create<{ id?: number }>(() => ({}));

export const endsAt = (comment: Comment, line: Line) =>
  comment.last === line.new && comment.isRemoved === (line.kind === "removed") && comment.code === line.text;

/** Opens the line's comment, or with `extend` stretches the file's latest one to that line. */
export function commentOn(run: string, revision: number, path: string, line: Line, extend: boolean): void {
  const { comments } = draftOf(run);
  const ours = comments.filter((one) => one.path === path && one.revision === revision);
  const isRemoved = line.kind === "removed";
  const latest = ours.at(-1);
  let id = ours.find((one) => endsAt(one, line))?.id;
  if (extend && latest && !latest.isRemoved && !isRemoved) {
    id = latest.id;
    changeComment(run, id, line.new < latest.first ? { first: line.new } : { last: line.new, code: line.text });
  } else if (!id) {
    id = Math.max(0, ...comments.map((one) => one.id)) + 1;
    const comment = { id, revision, path, first: line.new, last: line.new, isRemoved, code: line.text, text: "" };
    changeDraft(run, { comments: [...comments, comment] });
  }
  useWriting.setState({ id });
}

export const isWritten = ({ text }: Comment) => text.trim() !== "";

export const placeOf = ({ path, first, last }: Comment) => `${path}:${first}${last > first ? `-${last}` : ""}`;

/** The draft as the verdict's one comment. The engine quotes the code for each line that begins with PATH:LINE. */
export function asComment({ overall, comments }: Draft, revision: number): string | undefined {
  const remarks = comments.filter(isWritten).map((comment) => {
    const [text, code] = [comment.text.trim(), JSON.stringify(comment.code.trim().slice(0, 200))];
    // The lines may have moved since, so their numbers would have other code quoted.
    if (comment.revision !== revision) return `On ${code}, in ${comment.path} of revision ${comment.revision}: ${text}`;
    return `${placeOf(comment)}: ${comment.isRemoved ? `(on the removed line ${code}) ` : ""}${text}`;
  });
  return [overall.trim(), ...remarks].filter(Boolean).join("\n") || undefined;
}
