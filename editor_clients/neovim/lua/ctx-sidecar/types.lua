---@meta
-- The server's answers, as far as this plugin reads them. A JSON null is nil, or false in a list.

---@class ctx_sidecar.SessionRef
---@field kernel? string
---@field id? string
---@field path? string
---@field cwd? string

---@class ctx_sidecar.Identity
---@field kernel string
---@field sessionId string
---@field model? string
---@field branchId string

---@class ctx_sidecar.Display
---@field text string
---@field tooltip string
---@field level "ok"|"warning"|"critical"

---@class ctx_sidecar.Usage
---@field identity? ctx_sidecar.Identity
---@field display ctx_sidecar.Display

---@class ctx_sidecar.Session
---@field kernel string
---@field id string
---@field path? string
---@field title? string
---@field model? string
---@field updatedAt string

---@class ctx_sidecar.PartRef
---@field requestId string
---@field partId string

---@class ctx_sidecar.Segment
---@field id string
---@field label string
---@field share number

---@class ctx_sidecar.Column
---@field requestId string
---@field title string
---@field summary string
---@field bar ctx_sidecar.Segment[]

---@class ctx_sidecar.Cell
---@field text string
---@field share? number
---@field method string

---@class ctx_sidecar.Row
---@field id string
---@field label string
---@field note string
---@field cells (ctx_sidecar.Cell|false)[]
---@field part? ctx_sidecar.PartRef
---@field children ctx_sidecar.Row[]

---@class ctx_sidecar.Chart
---@field points { requestId: string, text: string }[]
---@field plot string[]
---@field summary string[]

---@class ctx_sidecar.Panel: ctx_sidecar.Usage
---@field lead? string[]
---@field facts { label: string, value: string }[]
---@field columns ctx_sidecar.Column[]
---@field rows ctx_sidecar.Row[]
---@field notices { text: string, setup?: string }[]
---@field advice { title: string, evidence: string, step: string, part?: ctx_sidecar.PartRef }[]
---@field chart? ctx_sidecar.Chart
---@field matches string[]

---@class ctx_sidecar.Query
---@field request? "first"|"next"|{ id: string }
---@field by "category"|"kind"|"group"
---@field filter? string
