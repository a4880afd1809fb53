import { useState } from "react";
import { call } from "../../api/client";
import type { InRun } from "../../api/operations";
import { useQuery } from "../../api/queries";
import { Dialog, Prose } from "../../ui";
import { Absent } from "../common/parts";
import { useWords } from "./words";

const FORMATS = ["json", "md", "html"] as const;
const SAVING_MS = 60_000;

export function ReceiptDialog({ run, onClose }: { run: InRun; onClose: () => void }) {
  const words = useWords();
  const [format, setFormat] = useState<(typeof FORMATS)[number]>("json");
  const plugins = useQuery("plugin_list", {}).data?.plugins;
  const isAbsent = plugins?.every(({ hooks }) => !hooks.stretto_operations?.includes("receipt_get"));

  async function download() {
    const { fileName, content } = await call("receipt_get", { ...run, format });
    // As bytes, so that the HTML can never be opened as a page of the studio's origin.
    const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
  }

  if (isAbsent) {
    return (
      <Dialog title={words.receipt} onClose={onClose}>
        <Absent plugin="receipts" />
      </Dialog>
    );
  }
  return (
    <Dialog
      title={words.receipt}
      description={words.receiptHint}
      onClose={onClose}
      submit={{ label: words.download, run: download }}
    >
      <div className="stack" role="radiogroup" aria-label={words.format}>
        {FORMATS.map((id) => (
          <label key={id} className="checkbox">
            <input type="radio" name="format" checked={id === format} onChange={() => setFormat(id)} />
            <span>
              <Prose>{words.formats[id]}</Prose>
            </span>
          </label>
        ))}
      </div>
      <p className="muted small">
        <Prose>{words.unsigned}</Prose>
      </p>
    </Dialog>
  );
}
