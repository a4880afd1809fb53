import { ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { Input } from "../ui";
import { Size } from "./FileDiff";
import type { ChangedFile } from "./patch";
import { Visible } from "./Rows";
import { useWords } from "./words";

const FILTER_FROM = 12;
const MARKS = {
  added: ["A", "success"],
  deleted: ["D", "danger"],
  renamed: ["R", "accent"],
  modified: ["M", "running"],
};

interface Props {
  files: ChangedFile[];
  onChoose: (key: string) => void;
}

export function FileTree({ files, onChoose }: Props) {
  const words = useWords();
  const [filter, setFilter] = useState("");
  const found = useMemo(
    () => files.filter(({ path }) => path.toLowerCase().includes(filter.trim().toLowerCase())),
    [files, filter],
  );
  return (
    <nav className="file-tree" aria-label={words.files}>
      {(files.length >= FILTER_FROM || filter) && (
        <Input
          type="search"
          aria-label={words.findFile}
          placeholder={words.findFile}
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <Folder files={found} prefix="" onChoose={onChoose} />
    </nav>
  );
}

function Folder({ files, prefix, onChoose }: Props & { prefix: string }) {
  const words = useWords();
  const groups = Map.groupBy(files, ({ path }) => path.slice(0, path.indexOf("/", prefix.length) + 1));
  return (
    <ul className="plain-list">
      {[...groups].map(([folder, inside]) =>
        folder ? (
          <li key={folder}>
            <details open>
              <summary className="item">
                <ChevronRight aria-hidden />
                <span className="truncate">{commonFolder(inside).slice(prefix.length, -1)}</span>
              </summary>
              <Folder files={inside} prefix={commonFolder(inside)} onChoose={onChoose} />
            </details>
          </li>
        ) : (
          inside.map((file) => (
            <li key={file.key}>
              <button
                className="item"
                title={`${file.path} (${words.statuses[file.status]})`}
                onClick={() => onChoose(file.key)}
              >
                <span className="file-mark" data-tone={MARKS[file.status][1]} aria-hidden>
                  {MARKS[file.status][0]}
                </span>
                <span className="grow truncate">
                  <Visible>{file.path.slice(prefix.length)}</Visible>
                </span>
                <Size {...file} />
              </button>
            </li>
          ))
        ),
      )}
    </ul>
  );
}

/** Folders that hold only one other are shown as one, such as src/main/java. */
function commonFolder(files: ChangedFile[]): string {
  let folder = files[0]!.path.replace(/[^/]*$/, "");
  while (!files.every(({ path }) => path.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, "");
  return folder;
}
