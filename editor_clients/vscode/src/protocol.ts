/** The part of the server's protocol that this client uses. docs/protocol.md describes all of it. */

export interface SessionRef {
  kernel?: string;
  id?: string;
  path?: string;
  cwd?: string;
}

export interface Identity {
  kernel: string;
  sessionId: string;
  model: string | null;
  branchId: string;
}

export interface Display {
  text: string;
  tooltip: string;
  level: "ok" | "warning" | "critical";
}

export interface Usage {
  identity: Identity | null;
  activity: "working" | "idle" | "unknown";
  sample: { used: number; requestId: string | null; sampledAt: string } | null;
  otherActive: { kernel: string; id: string }[];
  display: Display;
}

export type Precision = "tokenizer" | "estimate" | "unknown";
export type RequestChoice = "latest" | "answered" | "first" | "next" | { id: string };

export interface Breakdown {
  identity: Identity | null;
  request: { id: string } | null;
  coverage: "complete" | "partial";
  unattributed: number | null;
  categories: { id: string; tokens: number | null; precision: Precision }[];
}

export interface Segment {
  id: string;
  label: string;
  text: string;
  share: number;
}

export interface Column {
  requestId: string;
  title: string;
  summary: string;
  bar: Segment[];
}

export interface Cell {
  tokens: number | null;
  text: string;
  share: number | null;
  method: string;
}

export interface PartRef {
  requestId: string;
  partId: string;
}

export interface Row {
  id: string;
  label: string;
  note: string;
  cells: (Cell | null)[];
  part: PartRef | null;
  children: Row[];
}

export interface Notice {
  text: string;
  setup: string | null;
}

export interface Advice {
  title: string;
  evidence: string;
  step: string;
  part: PartRef | null;
}

export interface ChartPoint {
  requestId: string;
  input: number;
  cached: number | null;
  mark: string | null;
  text: string;
}

export interface Chart {
  points: ChartPoint[];
  window: number | null;
  compactAt: number | null;
  summary: string[];
}

export interface Panel {
  identity: Identity | null;
  display: Display;
  lead: string[];
  facts: { label: string; value: string }[];
  columns: Column[];
  rows: Row[];
  notices: Notice[];
  advice: Advice[];
  chart: Chart | null;
  matches: string[];
}

export interface PanelQuery {
  request: RequestChoice;
  by: "category" | "kind" | "group";
  filter: string;
}

export interface SessionSummary {
  kernel: string;
  id: string;
  parentId: string | null;
  path: string | null;
  title: string | null;
  model: string | null;
  updatedAt: string;
}

export interface Change {
  subscriptionId: string;
  usage: Usage;
}

/** Each method's params and result. */
export interface Methods {
  "context/usage": [{ session: SessionRef }, Usage];
  "context/subscribe": [{ session: SessionRef }, Change];
  "context/unsubscribe": [{ subscriptionId: string }, unknown];
  "context/breakdown": [{ session: SessionRef; request: RequestChoice; detail: "categories" }, Breakdown];
  "context/panel": [{ session: SessionRef } & Partial<PanelQuery>, Panel];
  "context/partText": [{ session: SessionRef } & PartRef, { text: string }];
  "context/sessions": [{ cwd?: string; cursor?: string }, { sessions: SessionSummary[]; cursor?: string }];
  "context/record": [{ records: object[] }, unknown];
  "context/setup": [{ kernel: string; dryRun?: boolean }, { changes: { path: string; summary: string }[] }];
}
