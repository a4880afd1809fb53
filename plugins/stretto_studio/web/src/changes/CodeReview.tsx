import { FileDiff } from "lucide-react";
import { useEffect } from "react";
import { go } from "../store";
import { Button, Empty } from "../ui";
import { useWords } from "./words";

// In place of the list, so that the back button does not lead to this again.
const openChanges = () => go({ view: "changes" }, { replace: true });

/** Stands for the code in the list of reviews. Whoever came for the code is taken straight to it. */
export function CodeReview({ isAskedFor }: { isAskedFor: boolean }) {
  const words = useWords();
  useEffect(() => void (isAskedFor && openChanges()), [isAskedFor]);
  return (
    <section className="view inbox-sheet">
      <Empty icon={FileDiff} title={words.codeWaits}>
        <Button variant="primary" onClick={openChanges}>
          {words.openChanges}
        </Button>
      </Empty>
    </section>
  );
}
