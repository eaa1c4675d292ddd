// Generated from ctx_sidecar/protocol by `python scripts/generate_protocol.py`. Do not edit.

/** Each method's params and result. */
export interface Methods {
  "context/usage": [UsageParams, Usage];
  "context/subscribe": [UsageParams, Subscribed];
  "context/unsubscribe": [UnsubscribeParams, Nothing];
  "context/ping": [Nothing, Nothing];
  "context/record": [RecordParams, Nothing];
  "context/sessions": [SessionsParams, SessionPage];
  "context/overview": [OverviewParams, Overview];
  "context/overviewText": [OverviewTextParams, OverviewText];
  "context/setup": [SetupParams, SetupResult];
  "context/breakdown": [BreakdownParams, Report];
  "context/partText": [PartTextParams, PartText];
  "context/panel": [PanelParams, Panel];
  "context/timeline": [TimelineParams, Timeline];
  "context/diff": [DiffParams, Diff];
  "context/findings": [FindingsParams, Findings];
  "context/find": [FindParams, Found];
  "context/check": [CheckParams, Checked];
}

export interface ActiveSession {
  kernel: string;
  id: string;
}

export type Activity = "idle" | "unknown" | "working";

export interface Advice {
  /** says what was found, and the tokens that it would free */
  title: string;
  evidence: string;
  step: string;
  part: PartRef | null;
}

export interface Answer {
  /** the live one, now; null where the folder has no session */
  identity: Identity | null;
  /** per connection and session; grows whenever its answers change */
  revision: number;
  status: Status;
  staleReasons: string[];
  activity: Activity;
  problems: Problem[];
}

export type Api = "anthropic-messages" | "gemini" | "openai-chat" | "openai-responses";

export interface Assumed {
  size: number;
  percent: number;
  source: "catalog" | "kernel" | "setting";
}

export interface BarLimit {
  kind: "compaction" | "window";
  /** where to mark the bar: at its end, 1, unless the request is past the limit */
  share: number;
  /** "compacts at 167,000", "window of 200,000 (assumed)" */
  text: string;
}

export interface BaseRecord {
  v: 1;
  kernel: string;
  sessionId: string;
  /** ISO 8601, on the clock that stamps the kernel's transcript; it alone orders records */
  at: string;
}

export type Basis = "counted" | "estimate" | "provider";

export type BranchEvent = "compaction" | "configChange" | "historyRewritten" | "modelChange";

export interface BreakTotal {
  cause: EvidentCause;
  count: number;
  sessions: number;
  /** tokens that had been sent before, and were not read from the cache */
  lost: number;
  /** beyond their price when cached */
  cost: TotalCost | null;
}

export interface Breakdown extends Answer {
  request: RequestInfo | null;
  /** "complete": every part is known, if not its size */
  coverage: "complete" | "partial";
  missing: Missing[];
  /** the provider's, for this very request */
  total: number | null;
  /** the sum of the parts */
  counted: number;
  /** total - counted; may be negative */
  unattributed: number | null;
  /** counted + framing; made without looking at `total` */
  estimatedTotal: number | null;
  /** always the five, in a fixed order */
  categories: CategoryTotal[];
  parts: Part[];
  /** the provider's known framing, a part of `unattributed` */
  framing: number | null;
}

export interface BreakdownParams extends SessionParams {
  /** "answered": the sample's; "next": a projection; by default "latest" */
  request?: RequestChoice;
  /** by default "parts" */
  detail?: Detail;
  includeText?: boolean;
  /** "group": by tool, server, skill and file */
  by?: Grouping;
  /** at least 0 */
  top?: number;
  /** over 0 */
  budget?: number;
  findings?: boolean;
}

export interface Budget {
  limit: number;
  used: number;
  /** "counted": the request is only partly known, so `used` is a lower bound */
  basis: Basis;
  percent: number;
  /** negative when over */
  remaining: number;
}

export interface CacheBreak {
  /** cached tokens, as is `after` */
  before: number;
  after: number;
  cause: CacheBreakCause;
  /** the first that differs */
  part: Part | null;
  idleSeconds: number;
  text: string;
  /** tokens that the request before had sent, and that were not read from the cache */
  lost: number;
  /** of those, beyond their price when cached */
  cost: Cost | null;
}

export type CacheBreakCause = "compaction" | "idle" | "modelChange" | "part" | "thinkingLevel" | "unknown";

export interface Carried {
  part: Part;
  /** the last request known to hold it */
  requestId: string;
  /** the measured requests that sent it again, after the first */
  requests: number;
  /** the part's tokens, summed over those requests */
  tokens: number;
  precision: Precision;
  /** from a price list; null unless each of those requests has a price */
  cost: Cost | null;
  /** false: it may have come in earlier than could be seen, so these are lower bounds */
  exact: boolean;
}

export type Category = "connectors" | "conversation" | "skills" | "systemPrompt" | "tools";

export interface CategoryChange {
  id: Category;
  before: number | null;
  after: number | null;
  /** null unless both are known to the same extent */
  change: number | null;
  /** the weaker of the two */
  precision: Precision;
}

export interface CategoryTotal {
  id: Category;
  /** the sum of its known parts; null when none is known */
  tokens: number | null;
  /** the weakest of its counted parts */
  precision: Precision;
  groups: Group[];
}

export interface Cell {
  /** for sorting */
  tokens: number | null;
  /** "4,318", "~4,318" for an estimate, or "unknown" */
  text: string;
  /** of the request, 0 to 1 */
  share: number | null;
  precision: Precision;
  /** "o200k_base", "estimate", ... */
  method: string;
}

export interface Chart {
  /** the measured requests, oldest first; empty with `chartWidth` */
  points: ChartPoint[];
  /** only a recorded one */
  window: number | null;
  /** the same chart in characters, at most 72 columns wide */
  plot: string[];
  /** totals, growth, turns left, cost, the latest cache break */
  summary: string[];
  /** only a recorded one */
  compactAt: number | null;
  /** from the bottom up */
  layers: ChartLayer[];
  /** with `chartWidth`: at most that many, which cover every measured request */
  bars: ChartBar[];
  /** the top of the scale, in tokens */
  height: number;
}

/** The largest of a run of requests. `mark` is the weightiest of them all. */
export interface ChartBar extends ChartPoint {
  /** the numbers of the run's first and last request */
  first: number;
  last: number;
}

export interface ChartLayer {
  /** a category's id, or "unattributed" */
  id: string;
  label: string;
}

export interface ChartPoint {
  /** pass {"id": ...} as `request` to open it */
  requestId: string;
  input: number;
  cached: number | null;
  /** "compaction", "untracedFall", "modelChange" or "cacheBreak" */
  mark: string | null;
  /** describes the request in one line */
  text: string;
  /** from 1 */
  number: number;
  /** tokens for each layer; their sum is `input`, or more where estimates are high */
  stack: number[] | null;
}

export type CheckOutcome = "fail" | "pass" | "unknown";

export interface CheckParams extends SessionParams {
  /** by default "latest" */
  request?: RequestChoice;
  /** tokens; give this, `maxGrowth` or both */
  budgets?: { [key in Scope]?: number };
  /** goes with `maxGrowth` */
  baseline?: SavedReport;
  /** percent */
  maxGrowth?: { [key in Scope]?: number };
}

export interface Checked extends Answer {
  request: RequestInfo | null;
  passed: boolean;
  verdicts: Verdict[];
  missing: Missing[];
}

/** One request. "latest" gives the last answered one, then a pending one if there is any. */
export interface Column {
  requestId: string;
  state: RequestState;
  /** "Last answered", "Pending" */
  title: string;
  /** "17,071 of 262,144 tokens (6.5%), reported by the provider" */
  summary: string;
  /** spans the limit where one is known, else the request */
  bar: Segment[];
  limit: BarLimit | null;
  /** says that no limit is known; the bar must then not look full */
  limitNote: string | null;
  /** as in the chart */
  number: number | null;
}

export interface Compactions {
  /** without those of subagents */
  count: number;
  /** that had one */
  sessions: number;
}

export interface Cost {
  dollars: number;
  source: CostSource;
}

export type CostSource = "catalog" | "kernel" | "setting";

export interface Coverage {
  /** the sessions that have some connector, tool, skill or instruction file on record */
  offers: number;
  /** those whose messages are on record */
  intake: number;
  /** those whose provider reports cached tokens */
  cache: number;
}

export type Detail = "categories" | "groups" | "parts";

export interface DidChange {
  subscriptionId: string;
  reasons: string[];
  usage: Usage;
}

export interface Diff extends Answer {
  before: Side;
  after: Side;
  categories: CategoryChange[];
  /** in the order sent, as are `removed` and `changed` */
  added: Part[];
  removed: Part[];
  changed: PartChange[];
  unchanged: number;
  /** of either side */
  missing: Missing[];
  /** if one lies between them; `removed` holds what it dropped */
  compaction: Dropped | null;
  /** within one session only */
  cacheBreak: CacheBreak | null;
}

export interface DiffParams extends SessionParams {
  /** with `session`, the later side; by default "latest" */
  request?: RequestChoice;
  /** by default the one before, or `baseSession`'s latest */
  baseRequest?: RequestChoice;
  baseSession?: SessionRef;
  /** in `compaction.userMessages` */
  includeText?: boolean;
}

export interface Display {
  text: string;
  /** plain text, one fact a line */
  tooltip: string;
  level: Level;
  /** only with `withTitle`: the kernel's, else the user's first prompt, shortened */
  title: string | null;
  /** "current", "last measured; since then: compacted"; as in the panel's "status" fact */
  status: string;
}

/** What a compaction took out of the conversation, and what it put in its place. */
export interface Dropped {
  partCount: number;
  tokens: number;
  summaryTokens: number | null;
  /** oldest first */
  userMessages: Part[];
}

export interface EndRecord extends BaseRecord {
  type: "end";
  requestId: string;
  outcome: "aborted" | "failed";
}

export interface ErrorData {
  /** never "invalidParams", which has a code of its own and no data */
  kind: ErrorKind;
  /** with "identityMismatch" */
  expected?: Expect;
  /** with it too: fields of the `Identity` found */
  actual?: { [key: string]: string | null } | null;
  /** with "ambiguousSession": the candidates */
  sessions?: SessionRef[];
}

export type ErrorKind =
  | "ambiguousSession"
  | "identityMismatch"
  | "internalError"
  | "invalidParams"
  | "limitExceeded"
  | "partNotFound"
  | "requestNotFound"
  | "sessionNotFound"
  | "setupRefused"
  | "storeFailed"
  | "unreadableSession";

export type EvidentCause = "compaction" | "idle" | "modelChange" | "other";

export interface Expect {
  kernel?: string;
  sessionId?: string;
  provider?: string;
  model?: string;
  branchId?: string;
  leafId?: string;
}

export interface Fact {
  /** "Session", "Model", "Branch", "Status" */
  label: string;
  value: string;
  /** in the one with the id "status", show `display.status` of a later push at once */
  id: string;
  /** an id or the like, for a hover or a key */
  isDetail: boolean;
}

export interface FindParams extends SessionParams {
  /** at most 10,000 characters */
  text: string;
  /** by default "latest" */
  request?: RequestChoice;
  includeText?: boolean;
}

export interface Finding {
  rule: Rule;
  /** the most that acting on it would free in each request */
  tokens: number;
  title: string;
  evidence: string;
  step: string;
  /** the largest first; for "foldedMessages", the oldest first */
  partIds: string[];
}

export interface Findings extends Answer {
  request: RequestInfo | null;
  /** ranked by `tokens` */
  findings: Finding[];
  /** what could not be examined */
  missing: Missing[];
}

export interface FindingsParams extends SessionParams {
  /** by default "latest" */
  request?: RequestChoice;
}

export interface Forecast {
  growthPerTurn: number;
  /** the mean is over this many turns */
  turnsSeen: number;
  /** whole turns that still fit below it; null without that limit, or growth */
  turnsToWarning: number | null;
  turnsToWindow: number | null;
  turnsToCompaction: number | null;
}

export interface Found extends Answer {
  request: RequestInfo | null;
  matches: Match[];
  /** newest first */
  dropped: Loss[];
  /** what could not be searched in this request */
  missing: Missing[];
  /** earlier requests that could not be searched */
  unexamined: number;
}

export interface Group {
  id: string;
  label: string;
  tokens: number | null;
  partCount: number;
}

export type Grouping = "category" | "group" | "kind";

export interface Growth {
  category: Category;
  group: string;
  tokens: number;
}

/** Holds for every request of the session, earlier ones too. */
export interface HintsRecord extends BaseRecord {
  type: "hints";
  sources: SourceHint[];
}

export interface Identity {
  kernel: string;
  sessionId: string;
  provider: string | null;
  /** without a provider's prefix */
  model: string | null;
  /** opaque: the same while the branch grows, another after a switch or rewind */
  branchId: string;
  /** the kernel's id of the branch's last entry */
  leafId: string | null;
  /** "transcript": a switch that wrote nothing would go unseen */
  basis: "kernel" | "transcript";
}

export interface Intake {
  /** "tool": results that are about no command and no file */
  kind: IntakeKind;
  /** a command goes by its program and subcommand */
  name: string;
  /** for a file, the folder of its sessions */
  cwd: string | null;
  /** each result counted once */
  tokens: number;
  results: number;
  sessions: number;
  precision: Precision;
}

export type IntakeKind = "command" | "file" | "tool";

export interface KernelTotal {
  /** with subagents and side calls */
  dollars: number;
  requestsSince: number;
}

export type Kind =
  | "definition"
  | "file"
  | "image"
  | "instructions"
  | "message"
  | "summary"
  | "thinking"
  | "toolCall"
  | "toolResult";

export interface LargePart {
  part: Part;
  /** 0 to 1, of the larger of `total` and `counted` */
  share: number | null;
}

export interface LatestRequest {
  id: string;
  /** never "projected" */
  state: RequestState;
}

export type Level = "critical" | "ok" | "warning";

/** Matching parts that one request held and a later one did not. */
export interface Loss {
  matches: Match[];
  lastRequestId: string;
  /** the first without them; null if that is not known */
  requestId: string | null;
  /** of that request */
  number: number | null;
  /** "compaction" or "historyRewritten" */
  cause: BranchEvent | null;
  lastNumber: number | null;
}

export type Mark =
  "compaction" | "configChange" | "historyRewritten" | "modelChange" | "cacheBreak" | "untracedFall";

export interface Match {
  part: Part;
  /** in its text; 0 where only its name matches */
  occurrences: number;
  /** only with `includeText` */
  excerpt?: string;
}

export interface Missing {
  category: Category;
  what: string;
  /** a command that would record it from now on */
  fix: string | null;
}

export interface Next {
  used: number;
}

export type Nothing = object;

/** Something missing, or a problem. */
export interface Notice {
  text: string;
  /** a kernel's name, if `context/setup` would mend it */
  setup: string | null;
}

export interface Offer {
  kernel: string;
  kind: OfferKind;
  name: string;
  /** in one request, as it was last sent */
  tokens: number;
  /** that are known to have sent it; the other figures rest on these */
  sessions: number;
  /** null for an instruction file, as is `uses` */
  usedIn: number | null;
  /** calls, or loads of a skill */
  uses: number | null;
  /** its tokens, summed over the requests that sent it */
  carried: number;
  /** of those, from a price list; null unless each request has a price */
  dollars: number | null;
  precision: Precision;
}

export type OfferKind = "connector" | "instructions" | "skill" | "tool";

export type Origin = "recorded" | "snapshot" | "transcript";

export interface Overview {
  cwd: string | null;
  /** the start of the period */
  since: string | null;
  /** with a request in the period; a subagent counts with its parent */
  sessionCount: number;
  /** measured ones, with subagents and side calls, as in `sent` and `cost` */
  requests: number;
  sent: number;
  cost: TotalCost | null;
  /** their share of that */
  subagents: SubagentShare | null;
  /** how many sessions the lists rest on */
  coverage: Coverage;
  /** what a new session pays before any work; the most sessions first */
  setups: SetupCost[];
  /** the most carried first */
  offers: Offer[];
  /** the most tokens first */
  intake: Intake[];
  compactions: Compactions;
  cacheBreaks: BreakTotal[];
  /** the largest first, at most five */
  savings: Saving[];
  /** each names a session that is left out, or was read only in part */
  problems: Problem[];
}

export interface OverviewParams {
  /** without it, the whole machine */
  cwd?: string;
  /** "12h", "7d", "4w", or an ISO 8601 date or time; without it, all that is on disk */
  since?: string;
  /** the most rows of each kind in `offers` and `intake`; by default 10; at least 0 */
  top?: number;
}

export interface OverviewText {
  /** plain text; a heading is a line that is not indented */
  lines: string[];
}

export interface OverviewTextParams extends OverviewParams {
  /** in columns; by default 100; at least 20; at most 1,000 */
  width?: number;
}

export interface Panel extends Answer {
  display: Display;
  /** session, model, branch, status, and the change since the request before */
  facts: Fact[];
  columns: Column[];
  /** categories, kinds or sources, then "unattributed"; with a filter, only what matches */
  rows: Row[];
  notices: Notice[];
  /** the first eight findings of the last column */
  advice: Advice[];
  chart: Chart | null;
  /** with a filter: whether the text is there, and where it dropped out */
  matches: string[];
  /** the `request` that was asked for */
  shown: RequestChoice;
  /** the few sources that hold most of the first column, a line each */
  lead: string[];
  /** how the parts were counted, in one sentence; empty if there are none */
  counted: string;
  /** as in `context/usage` */
  setup: SetupOffer | null;
}

export interface PanelParams extends UsageParams {
  /** by default "latest" */
  request?: RequestChoice;
  /** by default "category" */
  by?: Grouping;
  /** at most 10,000 characters */
  filter?: string;
  /** opens the request with this number, in the place of `request`; over 0 */
  number?: number;
  /** gives `bars` in the place of `points`; at least 1; at most 10,000 */
  chartWidth?: number;
  /** ids of `hasMore` rows, once a page; even [] makes first pages short */
  more?: string[];
}

export interface Part {
  /** the same from one request to the next */
  id: string;
  category: Category;
  group: string;
  kind: Kind;
  label: string;
  /** where it sits in the request, or came from */
  source: string;
  entryId: string | null;
  toolCallId: string | null;
  tokens: number | null;
  precision: Precision;
  tokenizer: string | null;
  /** only with `includeText` */
  text?: string;
  /** it comes with the set-up; otherwise the session has piled it up */
  fixed: boolean;
  /** the input has since fallen with no trace on disk, so `tokens` is null */
  maybeGone: boolean;
  /** the number of the request that first sent it */
  firstRequest: number | null;
}

export interface PartChange {
  before: Part;
  after: Part;
}

/** The params that `context/partText` needs, beside the session. */
export interface PartRef {
  requestId: string;
  partId: string;
}

export interface PartText {
  text: string;
}

export interface PartTextParams extends SessionParams {
  requestId: string;
  partId: string;
}

export type Precision = "estimate" | "tokenizer" | "unknown";

export interface Problem {
  kind: string;
  message: string;
}

export type Record = StateRecord | RequestRecord | UsageRecord | EndRecord | SnapshotRecord | HintsRecord;

export interface RecordParams {
  records: Record[];
}

/** `sums`, `largest`, `budget` and `findings` are null unless they were asked for. */
export interface Report extends Breakdown {
  /** the window recorded for this request */
  size: number | null;
  /** without one: as in `context/usage` */
  assumedSize: number | null;
  /** as in `context/usage`, for the live model only */
  compactAt: number | null;
  assumedCompactAt: number | null;
  /** the best figure for the whole request */
  used: number | null;
  /** of `used`, as in a `Budget` */
  basis: Basis | null;
  /** the few sources that hold most of it; "unattributed" may be one */
  leading: Sum[] | null;
  /** with `by`: the five categories in order, or else the largest first */
  sums: Sum[] | null;
  /** with `top` */
  largest: LargePart[] | null;
  budget: Budget | null;
  findings: Finding[] | null;
}

export type RequestChoice = "answered" | "first" | "latest" | "next" | RequestId;

export interface RequestId {
  id: string;
}

export interface RequestInfo {
  id: string;
  model: string;
  state: RequestState;
  origin: Origin;
  /** in the timeline; it takes a whole walk, so a breakdown needs `findings` */
  number: number | null;
}

export interface RequestRecord extends BaseRecord {
  type: "request";
  /** unique within the session */
  requestId: string;
  api: Api;
  model: string;
  body: object;
  sources?: SourceHint[];
  /** the model's window */
  size?: number;
  /** need only be an ancestor of its reply */
  leafId?: string;
  parentRequestId?: string;
  /** by default "turn"; any other, such as "side", is never the sample */
  purpose?: string;
}

export type RequestState = "answered" | "failed" | "pending" | "projected";

export interface Row {
  /** the same from one panel to the next, so that folds and the cursor can be kept */
  id: string;
  label: string;
  /** "12 parts", "tool result, request 7" */
  note: string;
  /** one for each column; null where that request does not hold it */
  cells: (Cell | null)[];
  /** on a row that has text to open, at any depth */
  part: PartRef | null;
  /** groups, then parts; beyond a page of parts, one row sums the rest */
  children: Row[];
  /** unfold it at first view */
  isOpen: boolean;
  /** absolute, of the file that the part came from; it may no longer exist */
  path: string | null;
  /** it sums smaller parts; with its id in `more`, a page of them stands before it */
  hasMore: boolean;
}

export type Rule =
  | "buriedInstructions"
  | "duplicate"
  | "foldedMessages"
  | "largeInstructions"
  | "largeSkillListing"
  | "leftoverResults"
  | "oldResults"
  | "oversizedResult"
  | "supersededResults"
  | "thinking"
  | "unusedConnector"
  | "unusedTool";

export interface Sample {
  /** one request's input, cached tokens included once */
  used: number;
  /** the limit on input, as recorded */
  size: number | null;
  /** 0 to 100, always of `size`; null without one */
  percent: number | null;
  model: string;
  requestId: string | null;
  entryId: string | null;
  sampledAt: string;
  /** a kernel's own figure mixes in estimates, and is a last resort */
  source: "kernel" | "provider";
}

export interface SavedCategory {
  id: Category;
  tokens: number | null;
}

/** The fields of a breakdown that a check reads. Any saved breakdown will do. */
export interface SavedReport {
  total: number | null;
  estimatedTotal: number | null;
  categories: SavedCategory[];
  missing?: Missing[];
  parts?: SavedSize[];
}

export interface SavedSize {
  category: Category;
  tokens: number | null;
}

export interface Saving {
  kernel: string;
  /** set where it holds for this folder only */
  cwd: string | null;
  /** the most that it would have saved in the period */
  tokens: number;
  dollars: number | null;
  sessions: number;
  title: string;
  evidence: string;
  step: string;
}

export type Scope = "connectors" | "conversation" | "skills" | "systemPrompt" | "tools" | "total";

export interface Segment {
  /** a category's id, "unattributed" or "free"; empty segments are left out */
  id: string;
  label: string;
  /** "4,318 (25.0%)"; the share is of the request, as in the rows */
  text: string;
  /** of the whole bar, 0 to 1 */
  share: number;
}

export interface SessionPage {
  /** each followed by its subagents; the family last written to first */
  sessions: SessionSummary[];
  /** pass it on for the next page */
  cursor?: string;
}

export interface SessionParams {
  session?: SessionRef;
  expect?: Expect;
}

export interface SessionRef {
  /** such as "claude-code" or "omp", as docs/kernels.md has them; or your own */
  kernel?: string;
  id?: string;
  /** of the transcript */
  path?: string;
  /** the folder to follow; by default the workspace's root */
  cwd?: string;
}

export interface SessionSummary {
  kernel: string;
  id: string;
  parentId: string | null;
  path: string | null;
  /** the kernel's, else the user's first prompt, shortened */
  title: string | null;
  cwd: string | null;
  model: string | null;
  updatedAt: string;
  /** as in `context/usage`, as are `status` and `staleReasons` */
  sample: Sample | null;
  status: Status;
  staleReasons: string[];
  /** the status item's words, without the kernel's name; they say so if it is old */
  figure: string;
  level: Level;
  /** written to within 30 minutes, and not known to have ended */
  active: boolean;
  /** 0, or how many of the sessions before it in the list are its ancestors */
  depth: number;
}

export interface SessionsParams {
  /** without it, every session on the machine */
  cwd?: string;
  /** by default 50; at least 1; at most 10,000 */
  limit?: number;
  cursor?: string;
}

export type SetupBasis = "parts" | "remainder";

export interface SetupChange {
  path: string;
  summary: string;
}

export interface SetupCost {
  kernel: string;
  cwd: string | null;
  /** those that began in the period, and whose set-up is known */
  sessions: number;
  /** an estimate: the median of the newest sessions, up to three */
  tokens: number;
  /** "remainder": a first request's reported input less its messages; else counted */
  basis: SetupBasis;
  /** the same for the oldest sessions; null with only one */
  earlier: number | null;
  /** when the oldest began */
  earlierAt: string | null;
  /** estimates of what the newest session has on record */
  known: SetupShare[];
}

/** The one action that would record the missing window. */
export interface SetupOffer {
  /** pass it to `context/setup` */
  kernel: string;
  /** for a button */
  text: string;
}

export interface SetupParams {
  kernel: string;
  /** gives the changes without making them */
  dryRun?: boolean;
  remove?: boolean;
}

export interface SetupResult {
  changes: SetupChange[];
}

export interface SetupShare {
  category: Category;
  tokens: number;
}

export interface Side {
  kernel: string;
  sessionId: string;
  request: RequestInfo;
  total: number | null;
  counted: number;
}

export interface SideCalls {
  requests: number;
  sent: number;
  cost: TotalCost | null;
}

export interface SnapshotRecord extends BaseRecord {
  type: "snapshot";
  systemPrompt?: string[];
  tools?: object[];
  /** used only where there is no transcript */
  messages?: object[];
  sources?: SourceHint[];
  /** it holds only for the turns in which a state was recorded */
  perTurn?: boolean;
}

/** Says whose a tool, or a stretch of text, is. */
export interface SourceHint {
  category: Category;
  group: string;
  /** a tool's name; give this or `text` */
  tool?: string;
  /** exactly as sent */
  text?: string;
  /** by default the part keeps its own; with `tool`, only results take it */
  kind?: Kind;
  /** by default, text is labelled by its group */
  label?: string;
}

export interface StateRecord extends BaseRecord {
  type: "state";
  /** with `transcript`: the session is found by folder, wherever its file is */
  cwd?: string;
  transcript?: string;
  leafId?: string;
  model?: string;
  provider?: string;
  /** that model's window */
  size?: number;
  /** 0: it does not compact ahead of its window */
  compactAt?: number;
  /** subtracted from `compactAt`; by default 0, for claude-code 33,000 */
  compactBuffer?: number;
  /** `size` has held since this time, though it was learnt only now */
  since?: string;
  /** the kernel's own figure for its context */
  kernelUsed?: number;
  /** the session's total so far, in US dollars; at least 0 */
  kernelCost?: number;
  /** stale reasons */
  changed?: string[];
  /** send it with `cwd` */
  headless?: boolean;
  /** the session is a subagent of that one */
  parentId?: string;
  /** the user has just switched to this session */
  opened?: boolean;
}

export type Status = "current" | "none" | "stale";

export interface SubagentShare {
  count: number;
  requests: number;
  sent: number;
  cost: TotalCost | null;
}

export interface Subscribed {
  subscriptionId: string;
  usage: Usage;
}

export interface Sum {
  id: string;
  label: string;
  tokens: number | null;
  /** 0 to 1, of the larger of `total` and `counted` */
  share: number | null;
  partCount: number;
  precision: Precision;
  /** "in 61 files" */
  detail: string;
  /** of a source, as is `fixed` */
  category: Category | null;
  fixed: boolean | null;
}

export interface Timeline extends Answer {
  /** the live branch, oldest first */
  requests: TimelineRequest[];
  /** summed over the measured requests, as are `cached` and `output` */
  sent: number;
  cached: number | null;
  output: number;
  /** the last measured input over the first */
  growthFactor: number | null;
  /** null without enough history */
  forecast: Forecast | null;
  /** for the live model, as are `compactAt` and `warningAt` */
  window: number | null;
  windowIsAssumed: boolean;
  compactAt: number | null;
  compactAtIsAssumed: boolean;
  warningAt: number | null;
  /** of `requests`, without those that a fork copied */
  cost: TotalCost | null;
  /** why a cost is absent */
  unpricedModels: string[];
  kernelTotal: KernelTotal | null;
  subagents: SubagentShare | null;
  /** such as a compaction's summary; in none of the sums above */
  sideCalls: SideCalls | null;
  /** compactions whose summarising request left no usage */
  unrecordedSummaries: number;
  /** the most tokens first; only parts that were resent */
  carried: Carried[];
  /** requests whose parts could not be read */
  unexamined: number;
  /** on the whole branch */
  requestCount: number;
}

export interface TimelineParams extends SessionParams {
  /** the length of `carried`; by default 10; at least 0 */
  top?: number;
  /** only this many requests, the newest; numbers and sums stay the session's; over 0 */
  limit?: number;
  /** only the requests with a lower number; over 0 */
  before?: number;
}

export interface TimelineRequest {
  /** from 1, as is `turn` */
  number: number;
  turn: number;
  id: string;
  model: string;
  /** never "projected" */
  state: RequestState;
  at: string;
  input: number | null;
  cached: number | null;
  output: number | null;
  /** from the measured request before it */
  change: number | null;
  sentSoFar: number;
  cost: Cost | null;
  marks: Mark[];
  /** its new parts by source, largest first; null where that is unknown */
  grew: Growth[] | null;
  cacheBreak: CacheBreak | null;
  /** a fork took it over from its parent, so it has no cost here */
  isCopied: boolean;
}

export interface TotalCost {
  dollars: number;
  sources: CostSource[];
  /** measured requests that it leaves out */
  unpriced: number;
}

export interface UnsubscribeParams {
  subscriptionId: string;
}

export interface Usage extends Answer {
  sample: Sample | null;
  /** a window for a sample that has none */
  assumed: Assumed | null;
  /** where the kernel compacts the live model's context, buffer included */
  compactAt: number | null;
  /** an estimate of the next request; null until it has been counted */
  next: Next | null;
  latestRequest: LatestRequest | null;
  otherActive: ActiveSession[];
  display: Display;
  /** without `compactAt`: where it would, by its defaults */
  assumedCompactAt: number | null;
  setup: SetupOffer | null;
}

export interface UsageParams extends SessionParams {
  /** `display` names the session by its title, which can be prompt text */
  withTitle?: boolean;
}

export interface UsageRecord extends BaseRecord {
  type: "usage";
  requestId: string;
  /** the provider's own object, or pi's, unchanged */
  usage: object;
  /** the reply's id in the transcript */
  responseId?: string;
}

export interface Verdict {
  scope: Scope;
  test: "budget" | "growth";
  /** only "pass" passes */
  outcome: CheckOutcome;
  tokens: number | null;
  /** the most that would pass */
  limit: number | null;
  text: string;
}
