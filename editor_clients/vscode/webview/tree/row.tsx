import type { Column } from "ctx-sidecar-client/protocol";
import { send } from "../host";
import { Icon } from "../icon";
import type { Line } from "./lines";

const ENDS_IN_FILE = /[/\\][^\s/\\]{1,40}$/;

interface Props {
  line: Line;
  columns: Column[];
  isCurrent: boolean;
  onActivate: (line: Line) => void;
}

export function TreeRow({ line, columns, isCurrent, onActivate }: Props) {
  const { row, level, isOpen } = line;
  const isFoldable = row.children.length > 0;
  const icon = isFoldable ? "chevron" : row.hasMore ? "more" : row.part && "text";
  const share = row.cells[0]?.share ?? null;
  return (
    <tr
      aria-level={level}
      aria-expanded={isFoldable ? isOpen : undefined}
      aria-keyshortcuts={row.path ? "o" : undefined}
      tabIndex={isCurrent ? 0 : -1}
      data-focus={isCurrent ? "tree" : undefined}
      class={icon ? "active" : undefined}
      onClick={() => onActivate(line)}
    >
      <td class="name" style={{ "--level": level }}>
        <div title={[row.label, row.note, row.path].filter(Boolean).join("\n")}>
          {icon ? <Icon name={icon} /> : <span class="icon" />}
          <Label text={row.label} hasFileName={Boolean(row.path) || ENDS_IN_FILE.test(row.label)} />{" "}
          <bdi class="note muted">{row.note}</bdi>
          {row.path && <OpenFile path={row.path} />}
        </div>
      </td>
      {columns.map(({ title }, index) => (
        <td class="tokens" key={title} title={row.cells[index]?.method ?? "Not in this request"}>
          {row.cells[index]?.text ?? "–"}
        </td>
      ))}
      <td class="share">{share !== null && <Share share={share} />}</td>
    </tr>
  );
}

/** Where a path does not fit, its folders give way and the file's name stays. */
function Label({ text, hasFileName }: { text: string; hasFileName: boolean }) {
  const cut = hasFileName ? Math.max(text.lastIndexOf("/"), text.lastIndexOf("\\"), 0) : 0;
  return (
    <bdi class="label">
      {cut > 0 && <span class="folders">{text.slice(0, cut)}</span>}
      <span class="tail">{text.slice(cut)}</span>
    </bdi>
  );
}

function OpenFile({ path }: { path: string }) {
  function open(event: MouseEvent) {
    event.stopPropagation();
    send({ type: "openFile", path });
  }
  return (
    <button type="button" class="open-file" tabIndex={-1} title="Open the file (O)" onClick={open}>
      <Icon name="file" label="Open the file" />
    </button>
  );
}

function Share({ share }: { share: number }) {
  return (
    <>
      <span class="meter">
        <span style={{ width: `${100 * Math.max(0, Math.min(1, share))}%` }} />
      </span>
      <span class="percent">{share > 0 && share < 0.0005 ? "<0.1" : (100 * share).toFixed(1)}%</span>
    </>
  );
}
