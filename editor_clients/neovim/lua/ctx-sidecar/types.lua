---@meta
-- Generated from ctx_sidecar/protocol by `python scripts/generate_protocol.py`. Do not edit.
-- A JSON null is nil, or false in a list.

---@class ctx_sidecar.ActiveSession
---@field kernel string
---@field id string

---@alias ctx_sidecar.Activity "idle"|"unknown"|"working"

---@class ctx_sidecar.Advice
---@field title string # says what was found, and the tokens that it would free
---@field evidence string
---@field step string
---@field part? ctx_sidecar.PartRef

---@class ctx_sidecar.Answer
---@field identity? ctx_sidecar.Identity # the live one, now; null where the folder has no session
---@field revision integer # per connection and session; grows whenever its answers change
---@field status ctx_sidecar.Status
---@field staleReasons string[]
---@field activity ctx_sidecar.Activity
---@field problems ctx_sidecar.Problem[]

---@alias ctx_sidecar.Api "anthropic-messages"|"gemini"|"openai-chat"|"openai-responses"

---@class ctx_sidecar.Assumed
---@field size integer
---@field percent number
---@field source "catalog"|"kernel"|"setting"

---@class ctx_sidecar.BarLimit
---@field kind "compaction"|"window"
---@field share number # where to mark the bar: at its end, 1, unless the request is past the limit
---@field text string # "compacts at 167,000", "window of 200,000 (assumed)"

---@class ctx_sidecar.BaseRecord
---@field v 1
---@field kernel string
---@field sessionId string
---@field at string # ISO 8601, on the clock that stamps the kernel's transcript; it alone orders records

---@alias ctx_sidecar.Basis "counted"|"estimate"|"provider"

---@alias ctx_sidecar.BranchEvent "compaction"|"configChange"|"historyRewritten"|"modelChange"

---@class ctx_sidecar.BreakTotal
---@field cause ctx_sidecar.EvidentCause
---@field count integer
---@field sessions integer
---@field lost integer # tokens that had been sent before, and were not read from the cache
---@field cost? ctx_sidecar.TotalCost # beyond their price when cached

---@class ctx_sidecar.Breakdown: ctx_sidecar.Answer
---@field request? ctx_sidecar.RequestInfo
---@field coverage "complete"|"partial" # "complete": every part is known, if not its size
---@field missing ctx_sidecar.Missing[]
---@field total? integer # the provider's, for this very request
---@field counted integer # the sum of the parts
---@field unattributed? integer # total - counted; may be negative
---@field estimatedTotal? integer # counted + framing; made without looking at `total`
---@field categories ctx_sidecar.CategoryTotal[] # always the five, in a fixed order
---@field parts ctx_sidecar.Part[]
---@field framing? integer # the provider's known framing, a part of `unattributed`

---@class ctx_sidecar.BreakdownParams: ctx_sidecar.SessionParams
---@field request? ctx_sidecar.RequestChoice # "answered": the sample's; "next": a projection; by default "latest"
---@field detail? ctx_sidecar.Detail # by default "parts"
---@field includeText? boolean
---@field by? ctx_sidecar.Grouping # "group": by tool, server, skill and file
---@field top? integer # at least 0
---@field budget? integer # over 0
---@field findings? boolean

---@class ctx_sidecar.Budget
---@field limit integer
---@field used integer
---@field basis ctx_sidecar.Basis # "counted": the request is only partly known, so `used` is a lower bound
---@field percent number
---@field remaining integer # negative when over

---@class ctx_sidecar.CacheBreak
---@field before integer # cached tokens, as is `after`
---@field after integer
---@field cause ctx_sidecar.CacheBreakCause
---@field part? ctx_sidecar.Part # the first that differs
---@field idleSeconds number
---@field text string
---@field lost integer # tokens that the request before had sent, and that were not read from the cache
---@field cost? ctx_sidecar.Cost # of those, beyond their price when cached

---@alias ctx_sidecar.CacheBreakCause "compaction"|"idle"|"modelChange"|"part"|"thinkingLevel"|"unknown"

---@class ctx_sidecar.Carried
---@field part ctx_sidecar.Part
---@field requestId string # the last request known to hold it
---@field requests integer # the measured requests that sent it again, after the first
---@field tokens integer # the part's tokens, summed over those requests
---@field precision ctx_sidecar.Precision
---@field cost? ctx_sidecar.Cost # from a price list; null unless each of those requests has a price
---@field exact boolean # false: it may have come in earlier than could be seen, so these are lower bounds

---@alias ctx_sidecar.Category "connectors"|"conversation"|"skills"|"systemPrompt"|"tools"

---@class ctx_sidecar.CategoryChange
---@field id ctx_sidecar.Category
---@field before? integer
---@field after? integer
---@field change? integer # null unless both are known to the same extent
---@field precision ctx_sidecar.Precision # the weaker of the two

---@class ctx_sidecar.CategoryTotal
---@field id ctx_sidecar.Category
---@field tokens? integer # the sum of its known parts; null when none is known
---@field precision ctx_sidecar.Precision # the weakest of its counted parts
---@field groups ctx_sidecar.Group[]

---@class ctx_sidecar.Cell
---@field tokens? integer # for sorting
---@field text string # "4,318", "~4,318" for an estimate, or "unknown"
---@field share? number # of the request, 0 to 1
---@field precision ctx_sidecar.Precision
---@field method string # "o200k_base", "estimate", ...

---@class ctx_sidecar.Chart
---@field points ctx_sidecar.ChartPoint[] # the measured requests, oldest first; empty with `chartWidth`
---@field window? integer # only a recorded one
---@field plot string[] # the same chart in characters, at most 72 columns wide
---@field summary string[] # totals, growth, turns left, cost, the latest cache break
---@field compactAt? integer # only a recorded one
---@field layers ctx_sidecar.ChartLayer[] # from the bottom up
---@field bars ctx_sidecar.ChartBar[] # with `chartWidth`: at most that many, which cover every measured request
---@field height integer # the top of the scale, in tokens

---The largest of a run of requests. `mark` is the weightiest of them all.
---@class ctx_sidecar.ChartBar: ctx_sidecar.ChartPoint
---@field first integer # the numbers of the run's first and last request
---@field last integer

---@class ctx_sidecar.ChartLayer
---@field id string # a category's id, or "unattributed"
---@field label string

---@class ctx_sidecar.ChartPoint
---@field requestId string # pass {"id": ...} as `request` to open it
---@field input integer
---@field cached? integer
---@field mark? string # "compaction", "untracedFall", "modelChange" or "cacheBreak"
---@field text string # describes the request in one line
---@field number integer # from 1
---@field stack? integer[] # tokens for each layer; their sum is `input`, or more where estimates are high

---@alias ctx_sidecar.CheckOutcome "fail"|"pass"|"unknown"

---@class ctx_sidecar.CheckParams: ctx_sidecar.SessionParams
---@field request? ctx_sidecar.RequestChoice # by default "latest"
---@field budgets? table<ctx_sidecar.Scope, integer> # tokens; give this, `maxGrowth` or both
---@field baseline? ctx_sidecar.SavedReport # goes with `maxGrowth`
---@field maxGrowth? table<ctx_sidecar.Scope, number> # percent

---@class ctx_sidecar.Checked: ctx_sidecar.Answer
---@field request? ctx_sidecar.RequestInfo
---@field passed boolean
---@field verdicts ctx_sidecar.Verdict[]
---@field missing ctx_sidecar.Missing[]

---One request. "latest" gives the last answered one, then a pending one if there is any.
---@class ctx_sidecar.Column
---@field requestId string
---@field state ctx_sidecar.RequestState
---@field title string # "Last answered", "Pending"
---@field summary string # "17,071 of 262,144 tokens (6.5%), reported by the provider"
---@field bar ctx_sidecar.Segment[] # spans the limit where one is known, else the request
---@field limit? ctx_sidecar.BarLimit
---@field limitNote? string # says that no limit is known; the bar must then not look full
---@field number? integer # as in the chart

---@class ctx_sidecar.Compactions
---@field count integer # without those of subagents
---@field sessions integer # that had one

---@class ctx_sidecar.Cost
---@field dollars number
---@field source ctx_sidecar.CostSource

---@alias ctx_sidecar.CostSource "catalog"|"kernel"|"setting"

---@class ctx_sidecar.Coverage
---@field offers integer # the sessions that have some connector, tool, skill or instruction file on record
---@field intake integer # those whose messages are on record
---@field cache integer # those whose provider reports cached tokens

---@alias ctx_sidecar.Detail "categories"|"groups"|"parts"

---@class ctx_sidecar.DidChange
---@field subscriptionId string
---@field reasons string[]
---@field usage ctx_sidecar.Usage

---@class ctx_sidecar.Diff: ctx_sidecar.Answer
---@field before ctx_sidecar.Side
---@field after ctx_sidecar.Side
---@field categories ctx_sidecar.CategoryChange[]
---@field added ctx_sidecar.Part[] # in the order sent, as are `removed` and `changed`
---@field removed ctx_sidecar.Part[]
---@field changed ctx_sidecar.PartChange[]
---@field unchanged integer
---@field missing ctx_sidecar.Missing[] # of either side
---@field compaction? ctx_sidecar.Dropped # if one lies between them; `removed` holds what it dropped
---@field cacheBreak? ctx_sidecar.CacheBreak # within one session only

---@class ctx_sidecar.DiffParams: ctx_sidecar.SessionParams
---@field request? ctx_sidecar.RequestChoice # with `session`, the later side; by default "latest"
---@field baseRequest? ctx_sidecar.RequestChoice # by default the one before, or `baseSession`'s latest
---@field baseSession? ctx_sidecar.SessionRef
---@field includeText? boolean # in `compaction.userMessages`

---@class ctx_sidecar.Display
---@field text string
---@field tooltip string # plain text, one fact a line
---@field level ctx_sidecar.Level
---@field title? string # only with `withTitle`: the kernel's, else the user's first prompt, shortened
---@field status string # "current", "last measured; since then: compacted"; as in the panel's "status" fact

---What a compaction took out of the conversation, and what it put in its place.
---@class ctx_sidecar.Dropped
---@field partCount integer
---@field tokens integer
---@field summaryTokens? integer
---@field userMessages ctx_sidecar.Part[] # oldest first

---@class ctx_sidecar.EndRecord: ctx_sidecar.BaseRecord
---@field type "end"
---@field requestId string
---@field outcome "aborted"|"failed"

---@class ctx_sidecar.ErrorData
---@field kind ctx_sidecar.ErrorKind # never "invalidParams", which has a code of its own and no data
---@field expected? ctx_sidecar.Expect # with "identityMismatch"
---@field actual? table<string, string|nil> # with it too: fields of the `Identity` found
---@field sessions? ctx_sidecar.SessionRef[] # with "ambiguousSession": the candidates

---@alias ctx_sidecar.ErrorKind "ambiguousSession"|"identityMismatch"|"internalError"|"invalidParams"|"limitExceeded"|"partNotFound"|"requestNotFound"|"sessionNotFound"|"setupRefused"|"storeFailed"|"unreadableSession"

---@alias ctx_sidecar.EvidentCause "compaction"|"idle"|"modelChange"|"other"

---@class ctx_sidecar.Expect
---@field kernel? string
---@field sessionId? string
---@field provider? string
---@field model? string
---@field branchId? string
---@field leafId? string

---@class ctx_sidecar.Fact
---@field label string # "Session", "Model", "Branch", "Status"
---@field value string
---@field id string # in the one with the id "status", show `display.status` of a later push at once
---@field isDetail boolean # an id or the like, for a hover or a key

---@class ctx_sidecar.FindParams: ctx_sidecar.SessionParams
---@field text string # at most 10,000 characters
---@field request? ctx_sidecar.RequestChoice # by default "latest"
---@field includeText? boolean

---@class ctx_sidecar.Finding
---@field rule ctx_sidecar.Rule
---@field tokens integer # the most that acting on it would free in each request
---@field title string
---@field evidence string
---@field step string
---@field partIds string[] # the largest first; for "foldedMessages", the oldest first

---@class ctx_sidecar.Findings: ctx_sidecar.Answer
---@field request? ctx_sidecar.RequestInfo
---@field findings ctx_sidecar.Finding[] # ranked by `tokens`
---@field missing ctx_sidecar.Missing[] # what could not be examined

---@class ctx_sidecar.FindingsParams: ctx_sidecar.SessionParams
---@field request? ctx_sidecar.RequestChoice # by default "latest"

---@class ctx_sidecar.Forecast
---@field growthPerTurn number
---@field turnsSeen integer # the mean is over this many turns
---@field turnsToWarning? integer # whole turns that still fit below it; null without that limit, or growth
---@field turnsToWindow? integer
---@field turnsToCompaction? integer

---@class ctx_sidecar.Found: ctx_sidecar.Answer
---@field request? ctx_sidecar.RequestInfo
---@field matches ctx_sidecar.Match[]
---@field dropped ctx_sidecar.Loss[] # newest first
---@field missing ctx_sidecar.Missing[] # what could not be searched in this request
---@field unexamined integer # earlier requests that could not be searched

---@class ctx_sidecar.Group
---@field id string
---@field label string
---@field tokens? integer
---@field partCount integer

---@alias ctx_sidecar.Grouping "category"|"group"|"kind"

---@class ctx_sidecar.Growth
---@field category ctx_sidecar.Category
---@field group string
---@field tokens integer

---Holds for every request of the session, earlier ones too.
---@class ctx_sidecar.HintsRecord: ctx_sidecar.BaseRecord
---@field type "hints"
---@field sources ctx_sidecar.SourceHint[]

---@class ctx_sidecar.Identity
---@field kernel string
---@field sessionId string
---@field provider? string
---@field model? string # without a provider's prefix
---@field branchId string # opaque: the same while the branch grows, another after a switch or rewind
---@field leafId? string # the kernel's id of the branch's last entry
---@field basis "kernel"|"transcript" # "transcript": a switch that wrote nothing would go unseen

---@class ctx_sidecar.Intake
---@field kind ctx_sidecar.IntakeKind # "tool": results that are about no command and no file
---@field name string # a command goes by its program and subcommand
---@field cwd? string # for a file, the folder of its sessions
---@field tokens integer # each result counted once
---@field results integer
---@field sessions integer
---@field precision ctx_sidecar.Precision

---@alias ctx_sidecar.IntakeKind "command"|"file"|"tool"

---@class ctx_sidecar.KernelTotal
---@field dollars number # with subagents and side calls
---@field requestsSince integer

---@alias ctx_sidecar.Kind "definition"|"file"|"image"|"instructions"|"message"|"summary"|"thinking"|"toolCall"|"toolResult"

---@class ctx_sidecar.LargePart
---@field part ctx_sidecar.Part
---@field share? number # 0 to 1, of the larger of `total` and `counted`

---@class ctx_sidecar.LatestRequest
---@field id string
---@field state ctx_sidecar.RequestState # never "projected"

---@alias ctx_sidecar.Level "critical"|"ok"|"warning"

---Matching parts that one request held and a later one did not.
---@class ctx_sidecar.Loss
---@field matches ctx_sidecar.Match[]
---@field lastRequestId string
---@field requestId? string # the first without them; null if that is not known
---@field number? integer # of that request
---@field cause? ctx_sidecar.BranchEvent # "compaction" or "historyRewritten"
---@field lastNumber? integer

---@alias ctx_sidecar.Mark "compaction"|"configChange"|"historyRewritten"|"modelChange"|"cacheBreak"|"untracedFall"

---@class ctx_sidecar.Match
---@field part ctx_sidecar.Part
---@field occurrences integer # in its text; 0 where only its name matches
---@field excerpt? string # only with `includeText`

---@class ctx_sidecar.Missing
---@field category ctx_sidecar.Category
---@field what string
---@field fix? string # a command that would record it from now on

---@class ctx_sidecar.Next
---@field used integer

---@class ctx_sidecar.Nothing

---Something missing, or a problem.
---@class ctx_sidecar.Notice
---@field text string
---@field setup? string # a kernel's name, if `context/setup` would mend it

---@class ctx_sidecar.Offer
---@field kernel string
---@field kind ctx_sidecar.OfferKind
---@field name string
---@field tokens integer # in one request, as it was last sent
---@field sessions integer # that are known to have sent it; the other figures rest on these
---@field usedIn? integer # null for an instruction file, as is `uses`
---@field uses? integer # calls, or loads of a skill
---@field carried integer # its tokens, summed over the requests that sent it
---@field dollars? number # of those, from a price list; null unless each request has a price
---@field precision ctx_sidecar.Precision

---@alias ctx_sidecar.OfferKind "connector"|"instructions"|"skill"|"tool"

---@alias ctx_sidecar.Origin "recorded"|"snapshot"|"transcript"

---@class ctx_sidecar.Overview
---@field cwd? string
---@field since? string # the start of the period
---@field sessionCount integer # with a request in the period; a subagent counts with its parent
---@field requests integer # measured ones, with subagents and side calls, as in `sent` and `cost`
---@field sent integer
---@field cost? ctx_sidecar.TotalCost
---@field subagents? ctx_sidecar.SubagentShare # their share of that
---@field coverage ctx_sidecar.Coverage # how many sessions the lists rest on
---@field setups ctx_sidecar.SetupCost[] # what a new session pays before any work; the most sessions first
---@field offers ctx_sidecar.Offer[] # the most carried first
---@field intake ctx_sidecar.Intake[] # the most tokens first
---@field compactions ctx_sidecar.Compactions
---@field cacheBreaks ctx_sidecar.BreakTotal[]
---@field savings ctx_sidecar.Saving[] # the largest first, at most five
---@field problems ctx_sidecar.Problem[] # each names a session that is left out, or was read only in part

---@class ctx_sidecar.OverviewParams
---@field cwd? string # without it, the whole machine
---@field since? string # "12h", "7d", "4w", or an ISO 8601 date or time; without it, all that is on disk
---@field top? integer # the most rows of each kind in `offers` and `intake`; by default 10; at least 0

---@class ctx_sidecar.OverviewText
---@field lines string[] # plain text; a heading is a line that is not indented

---@class ctx_sidecar.OverviewTextParams: ctx_sidecar.OverviewParams
---@field width? integer # in columns; by default 100; at least 20; at most 1,000

---@class ctx_sidecar.Panel: ctx_sidecar.Answer
---@field display ctx_sidecar.Display
---@field facts ctx_sidecar.Fact[] # session, model, branch, status, and the change since the request before
---@field columns ctx_sidecar.Column[]
---@field rows ctx_sidecar.Row[] # categories, kinds or sources, then "unattributed"; with a filter, only what matches
---@field notices ctx_sidecar.Notice[]
---@field advice ctx_sidecar.Advice[] # the first eight findings of the last column
---@field chart? ctx_sidecar.Chart
---@field matches string[] # with a filter: whether the text is there, and where it dropped out
---@field shown ctx_sidecar.RequestChoice # the `request` that was asked for
---@field lead string[] # the few sources that hold most of the first column, a line each
---@field counted string # how the parts were counted, in one sentence; empty if there are none
---@field setup? ctx_sidecar.SetupOffer # as in `context/usage`

---@class ctx_sidecar.PanelParams: ctx_sidecar.UsageParams
---@field request? ctx_sidecar.RequestChoice # by default "latest"
---@field by? ctx_sidecar.Grouping # by default "category"
---@field filter? string # at most 10,000 characters
---@field number? integer # opens the request with this number, in the place of `request`; over 0
---@field chartWidth? integer # gives `bars` in the place of `points`; at least 1; at most 10,000
---@field more? string[] # ids of `hasMore` rows, once a page; even [] makes first pages short

---@class ctx_sidecar.Part
---@field id string # the same from one request to the next
---@field category ctx_sidecar.Category
---@field group string
---@field kind ctx_sidecar.Kind
---@field label string
---@field source string # where it sits in the request, or came from
---@field entryId? string
---@field toolCallId? string
---@field tokens? integer
---@field precision ctx_sidecar.Precision
---@field tokenizer? string
---@field text? string # only with `includeText`
---@field fixed boolean # it comes with the set-up; otherwise the session has piled it up
---@field maybeGone boolean # the input has since fallen with no trace on disk, so `tokens` is null
---@field firstRequest? integer # the number of the request that first sent it

---@class ctx_sidecar.PartChange
---@field before ctx_sidecar.Part
---@field after ctx_sidecar.Part

---The params that `context/partText` needs, beside the session.
---@class ctx_sidecar.PartRef
---@field requestId string
---@field partId string

---@class ctx_sidecar.PartText
---@field text string

---@class ctx_sidecar.PartTextParams: ctx_sidecar.SessionParams
---@field requestId string
---@field partId string

---@alias ctx_sidecar.Precision "estimate"|"tokenizer"|"unknown"

---@class ctx_sidecar.Problem
---@field kind string
---@field message string

---@alias ctx_sidecar.Record ctx_sidecar.StateRecord|ctx_sidecar.RequestRecord|ctx_sidecar.UsageRecord|ctx_sidecar.EndRecord|ctx_sidecar.SnapshotRecord|ctx_sidecar.HintsRecord

---@class ctx_sidecar.RecordParams
---@field records ctx_sidecar.Record[]

---`sums`, `largest`, `budget` and `findings` are null unless they were asked for.
---@class ctx_sidecar.Report: ctx_sidecar.Breakdown
---@field size? integer # the window recorded for this request
---@field assumedSize? integer # without one: as in `context/usage`
---@field compactAt? integer # as in `context/usage`, for the live model only
---@field assumedCompactAt? integer
---@field used? integer # the best figure for the whole request
---@field basis? ctx_sidecar.Basis # of `used`, as in a `Budget`
---@field leading? ctx_sidecar.Sum[] # the few sources that hold most of it; "unattributed" may be one
---@field sums? ctx_sidecar.Sum[] # with `by`: the five categories in order, or else the largest first
---@field largest? ctx_sidecar.LargePart[] # with `top`
---@field budget? ctx_sidecar.Budget
---@field findings? ctx_sidecar.Finding[]

---@alias ctx_sidecar.RequestChoice "answered"|"first"|"latest"|"next"|ctx_sidecar.RequestId

---@class ctx_sidecar.RequestId
---@field id string

---@class ctx_sidecar.RequestInfo
---@field id string
---@field model string
---@field state ctx_sidecar.RequestState
---@field origin ctx_sidecar.Origin
---@field number? integer # in the timeline; it takes a whole walk, so a breakdown needs `findings`

---@class ctx_sidecar.RequestRecord: ctx_sidecar.BaseRecord
---@field type "request"
---@field requestId string # unique within the session
---@field api ctx_sidecar.Api
---@field model string
---@field body table
---@field sources? ctx_sidecar.SourceHint[]
---@field size? integer # the model's window
---@field leafId? string # need only be an ancestor of its reply
---@field parentRequestId? string
---@field purpose? string # by default "turn"; any other, such as "side", is never the sample

---@alias ctx_sidecar.RequestState "answered"|"failed"|"pending"|"projected"

---@class ctx_sidecar.Row
---@field id string # the same from one panel to the next, so that folds and the cursor can be kept
---@field label string
---@field note string # "12 parts", "tool result, request 7"
---@field cells (ctx_sidecar.Cell|false)[] # one for each column; null where that request does not hold it
---@field part? ctx_sidecar.PartRef # on a row that has text to open, at any depth
---@field children ctx_sidecar.Row[] # groups, then parts; beyond a page of parts, one row sums the rest
---@field isOpen boolean # unfold it at first view
---@field path? string # absolute, of the file that the part came from; it may no longer exist
---@field hasMore boolean # it sums smaller parts; with its id in `more`, a page of them stands before it

---@alias ctx_sidecar.Rule "buriedInstructions"|"duplicate"|"foldedMessages"|"largeInstructions"|"largeSkillListing"|"leftoverResults"|"oldResults"|"oversizedResult"|"supersededResults"|"thinking"|"unusedConnector"|"unusedTool"

---@class ctx_sidecar.Sample
---@field used integer # one request's input, cached tokens included once
---@field size? integer # the limit on input, as recorded
---@field percent? number # 0 to 100, always of `size`; null without one
---@field model string
---@field requestId? string
---@field entryId? string
---@field sampledAt string
---@field source "kernel"|"provider" # a kernel's own figure mixes in estimates, and is a last resort

---@class ctx_sidecar.SavedCategory
---@field id ctx_sidecar.Category
---@field tokens? integer

---The fields of a breakdown that a check reads. Any saved breakdown will do.
---@class ctx_sidecar.SavedReport
---@field total? integer
---@field estimatedTotal? integer
---@field categories ctx_sidecar.SavedCategory[]
---@field missing? ctx_sidecar.Missing[]
---@field parts? ctx_sidecar.SavedSize[]

---@class ctx_sidecar.SavedSize
---@field category ctx_sidecar.Category
---@field tokens? integer

---@class ctx_sidecar.Saving
---@field kernel string
---@field cwd? string # set where it holds for this folder only
---@field tokens integer # the most that it would have saved in the period
---@field dollars? number
---@field sessions integer
---@field title string
---@field evidence string
---@field step string

---@alias ctx_sidecar.Scope "connectors"|"conversation"|"skills"|"systemPrompt"|"tools"|"total"

---@class ctx_sidecar.Segment
---@field id string # a category's id, "unattributed" or "free"; empty segments are left out
---@field label string
---@field text string # "4,318 (25.0%)"; the share is of the request, as in the rows
---@field share number # of the whole bar, 0 to 1

---@class ctx_sidecar.SessionPage
---@field sessions ctx_sidecar.SessionSummary[] # each followed by its subagents; the family last written to first
---@field cursor? string # pass it on for the next page

---@class ctx_sidecar.SessionParams
---@field session? ctx_sidecar.SessionRef
---@field expect? ctx_sidecar.Expect

---@class ctx_sidecar.SessionRef
---@field kernel? string # such as "claude-code" or "omp", as docs/kernels.md has them; or your own
---@field id? string
---@field path? string # of the transcript
---@field cwd? string # the folder to follow; by default the workspace's root

---@class ctx_sidecar.SessionSummary
---@field kernel string
---@field id string
---@field parentId? string
---@field path? string
---@field title? string # the kernel's, else the user's first prompt, shortened
---@field cwd? string
---@field model? string
---@field updatedAt string
---@field sample? ctx_sidecar.Sample # as in `context/usage`, as are `status` and `staleReasons`
---@field status ctx_sidecar.Status
---@field staleReasons string[]
---@field figure string # the status item's words, without the kernel's name; they say so if it is old
---@field level ctx_sidecar.Level
---@field active boolean # written to within 30 minutes, and not known to have ended
---@field depth integer # 0, or how many of the sessions before it in the list are its ancestors

---@class ctx_sidecar.SessionsParams
---@field cwd? string # without it, every session on the machine
---@field limit? integer # by default 50; at least 1; at most 10,000
---@field cursor? string

---@alias ctx_sidecar.SetupBasis "parts"|"remainder"

---@class ctx_sidecar.SetupChange
---@field path string
---@field summary string

---@class ctx_sidecar.SetupCost
---@field kernel string
---@field cwd? string
---@field sessions integer # those that began in the period, and whose set-up is known
---@field tokens integer # an estimate: the median of the newest sessions, up to three
---@field basis ctx_sidecar.SetupBasis # "remainder": a first request's reported input less its messages; else counted
---@field earlier? integer # the same for the oldest sessions; null with only one
---@field earlierAt? string # when the oldest began
---@field known ctx_sidecar.SetupShare[] # estimates of what the newest session has on record

---The one action that would record the missing window.
---@class ctx_sidecar.SetupOffer
---@field kernel string # pass it to `context/setup`
---@field text string # for a button

---@class ctx_sidecar.SetupParams
---@field kernel string
---@field dryRun? boolean # gives the changes without making them
---@field remove? boolean

---@class ctx_sidecar.SetupResult
---@field changes ctx_sidecar.SetupChange[]

---@class ctx_sidecar.SetupShare
---@field category ctx_sidecar.Category
---@field tokens integer

---@class ctx_sidecar.Side
---@field kernel string
---@field sessionId string
---@field request ctx_sidecar.RequestInfo
---@field total? integer
---@field counted integer

---@class ctx_sidecar.SideCalls
---@field requests integer
---@field sent integer
---@field cost? ctx_sidecar.TotalCost

---@class ctx_sidecar.SnapshotRecord: ctx_sidecar.BaseRecord
---@field type "snapshot"
---@field systemPrompt? string[]
---@field tools? table[]
---@field messages? table[] # used only where there is no transcript
---@field sources? ctx_sidecar.SourceHint[]
---@field perTurn? boolean # it holds only for the turns in which a state was recorded

---Says whose a tool, or a stretch of text, is.
---@class ctx_sidecar.SourceHint
---@field category ctx_sidecar.Category
---@field group string
---@field tool? string # a tool's name; give this or `text`
---@field text? string # exactly as sent
---@field kind? ctx_sidecar.Kind # by default the part keeps its own; with `tool`, only results take it
---@field label? string # by default, text is labelled by its group

---@class ctx_sidecar.StateRecord: ctx_sidecar.BaseRecord
---@field type "state"
---@field cwd? string # with `transcript`: the session is found by folder, wherever its file is
---@field transcript? string
---@field leafId? string
---@field model? string
---@field provider? string
---@field size? integer # that model's window
---@field compactAt? integer # 0: it does not compact ahead of its window
---@field compactBuffer? integer # subtracted from `compactAt`; by default 0, for claude-code 33,000
---@field since? string # `size` has held since this time, though it was learnt only now
---@field kernelUsed? integer # the kernel's own figure for its context
---@field kernelCost? number # the session's total so far, in US dollars; at least 0
---@field changed? string[] # stale reasons
---@field headless? boolean # send it with `cwd`
---@field parentId? string # the session is a subagent of that one
---@field opened? boolean # the user has just switched to this session

---@alias ctx_sidecar.Status "current"|"none"|"stale"

---@class ctx_sidecar.SubagentShare
---@field count integer
---@field requests integer
---@field sent integer
---@field cost? ctx_sidecar.TotalCost

---@class ctx_sidecar.Subscribed
---@field subscriptionId string
---@field usage ctx_sidecar.Usage

---@class ctx_sidecar.Sum
---@field id string
---@field label string
---@field tokens? integer
---@field share? number # 0 to 1, of the larger of `total` and `counted`
---@field partCount integer
---@field precision ctx_sidecar.Precision
---@field detail string # "in 61 files"
---@field category? ctx_sidecar.Category # of a source, as is `fixed`
---@field fixed? boolean

---@class ctx_sidecar.Timeline: ctx_sidecar.Answer
---@field requests ctx_sidecar.TimelineRequest[] # the live branch, oldest first
---@field sent integer # summed over the measured requests, as are `cached` and `output`
---@field cached? integer
---@field output integer
---@field growthFactor? number # the last measured input over the first
---@field forecast? ctx_sidecar.Forecast # null without enough history
---@field window? integer # for the live model, as are `compactAt` and `warningAt`
---@field windowIsAssumed boolean
---@field compactAt? integer
---@field compactAtIsAssumed boolean
---@field warningAt? integer
---@field cost? ctx_sidecar.TotalCost # of `requests`, without those that a fork copied
---@field unpricedModels string[] # why a cost is absent
---@field kernelTotal? ctx_sidecar.KernelTotal
---@field subagents? ctx_sidecar.SubagentShare
---@field sideCalls? ctx_sidecar.SideCalls # such as a compaction's summary; in none of the sums above
---@field unrecordedSummaries integer # compactions whose summarising request left no usage
---@field carried ctx_sidecar.Carried[] # the most tokens first; only parts that were resent
---@field unexamined integer # requests whose parts could not be read
---@field requestCount integer # on the whole branch

---@class ctx_sidecar.TimelineParams: ctx_sidecar.SessionParams
---@field top? integer # the length of `carried`; by default 10; at least 0
---@field limit? integer # only this many requests, the newest; numbers and sums stay the session's; over 0
---@field before? integer # only the requests with a lower number; over 0

---@class ctx_sidecar.TimelineRequest
---@field number integer # from 1, as is `turn`
---@field turn integer
---@field id string
---@field model string
---@field state ctx_sidecar.RequestState # never "projected"
---@field at string
---@field input? integer
---@field cached? integer
---@field output? integer
---@field change? integer # from the measured request before it
---@field sentSoFar integer
---@field cost? ctx_sidecar.Cost
---@field marks ctx_sidecar.Mark[]
---@field grew? ctx_sidecar.Growth[] # its new parts by source, largest first; null where that is unknown
---@field cacheBreak? ctx_sidecar.CacheBreak
---@field isCopied boolean # a fork took it over from its parent, so it has no cost here

---@class ctx_sidecar.TotalCost
---@field dollars number
---@field sources ctx_sidecar.CostSource[]
---@field unpriced integer # measured requests that it leaves out

---@class ctx_sidecar.UnsubscribeParams
---@field subscriptionId string

---@class ctx_sidecar.Usage: ctx_sidecar.Answer
---@field sample? ctx_sidecar.Sample
---@field assumed? ctx_sidecar.Assumed # a window for a sample that has none
---@field compactAt? integer # where the kernel compacts the live model's context, buffer included
---@field next? ctx_sidecar.Next # an estimate of the next request; null until it has been counted
---@field latestRequest? ctx_sidecar.LatestRequest
---@field otherActive ctx_sidecar.ActiveSession[]
---@field display ctx_sidecar.Display
---@field assumedCompactAt? integer # without `compactAt`: where it would, by its defaults
---@field setup? ctx_sidecar.SetupOffer

---@class ctx_sidecar.UsageParams: ctx_sidecar.SessionParams
---@field withTitle? boolean # `display` names the session by its title, which can be prompt text

---@class ctx_sidecar.UsageRecord: ctx_sidecar.BaseRecord
---@field type "usage"
---@field requestId string
---@field usage table # the provider's own object, or pi's, unchanged
---@field responseId? string # the reply's id in the transcript

---@class ctx_sidecar.Verdict
---@field scope ctx_sidecar.Scope
---@field test "budget"|"growth"
---@field outcome ctx_sidecar.CheckOutcome # only "pass" passes
---@field tokens? integer
---@field limit? integer # the most that would pass
---@field text string
