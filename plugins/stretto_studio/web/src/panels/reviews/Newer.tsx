import { Button, Notice } from "../../ui";
import { useWords } from "./words";

/** Says that the revision on the screen is no longer the one that waits for a verdict. */
export function Newer({ revision, onShow }: { revision: number; onShow: (revision: number) => void }) {
  const words = useWords();
  return (
    <Notice
      tone="waiting"
      actions={
        <Button small onClick={() => onShow(revision)}>
          {words.showNewer}
        </Button>
      }
    >
      {words.newer(revision)}
    </Notice>
  );
}
