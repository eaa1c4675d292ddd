import type { Column } from "../src/protocol";
import { Icon } from "./icon";
import type { Line } from "./lines";

interface Props {
  line: Line;
  columns: Column[];
  isCurrent: boolean;
  onActivate: (line: Line) => void;
}

export function TreeRow({ line, columns, isCurrent, onActivate }: Props) {
  const { row, level, isOpen } = line;
  const isFoldable = row.children.length > 0;
  const share = row.cells[0]?.share ?? null;
  const method = row.cells.find(Boolean)?.method;
  return (
    <tr
      aria-level={level}
      aria-expanded={isFoldable ? isOpen : undefined}
      tabIndex={isCurrent ? 0 : -1}
      class={isFoldable || row.part ? "active" : undefined}
      onClick={() => onActivate(line)}
    >
      <td class="name" style={{ "--level": level }} title={`${row.label}\n${row.note}`}>
        {isFoldable ? <Icon name="chevron" /> : row.part ? <Icon name="text" /> : <span class="icon" />}
        <bdi class="label">{row.label}</bdi> <bdi class="note muted">{row.note}</bdi>
      </td>
      {columns.map(({ title }, index) => (
        <td class="tokens" key={title} title={row.cells[index]?.method ?? "Not in this request"}>
          {row.cells[index]?.text ?? "–"}
        </td>
      ))}
      <td class="share">{share !== null && <Share share={share} />}</td>
      <td class="method muted" title={method}>
        {method}
      </td>
    </tr>
  );
}

function Share({ share }: { share: number }) {
  return (
    <>
      <span class="meter">
        <span style={{ width: `${100 * Math.max(0, Math.min(1, share))}%` }} />
      </span>
      <span class="percent">{share > 0 && share < 0.001 ? "<0.1" : (100 * share).toFixed(1)}%</span>
    </>
  );
}
