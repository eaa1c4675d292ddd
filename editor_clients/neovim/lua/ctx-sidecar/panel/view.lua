-- Puts lines into the panel's window, keeping the reader's folds and place from one drawing to the next.
local fit = require("ctx-sidecar.panel.fit")
local place = require("ctx-sidecar.panel.place")
local window = require("ctx-sidecar.panel.window")

local namespace = vim.api.nvim_create_namespace("ctx-sidecar.panel")

---@class ctx_sidecar.View
---@field buf integer
---@field win integer
---@field lines ctx_sidecar.Line[] Empty while a message is shown.
---@field private opened table<string, boolean> By line id, for the lines that are shown.
---@field private opened_unfiltered table<string, boolean>
---@field private filter? string
---@field private place? ctx_sidecar.Place
local View = {}
View.__index = View

local shown ---@type ctx_sidecar.View

---A closed fold looks like its first line, with the marker turned.
---@return [string, string?][]
function View.foldtext()
  local chunks = vim.deepcopy(shown.lines[vim.v.foldstart].chunks)
  chunks[1][1] = chunks[1][1]:gsub("▾", "▸")
  return chunks
end

---@class ctx_sidecar.ViewState
---@field opened table<string, boolean>
---@field filter? string
---@field place? ctx_sidecar.Place

---@param buf integer
---@param win integer
---@param state? ctx_sidecar.ViewState
---@return ctx_sidecar.View
function View.new(buf, win, state)
  state = state or { opened = {} }
  shown = setmetatable({ buf = buf, win = win, lines = {}, place = state.place, filter = state.filter }, View)
  shown.opened, shown.opened_unfiltered = state.opened, state.filter and {} or state.opened
  return shown
end

function View:set_options()
  local options = {
    cursorline = true,
    foldenable = true,
    foldmethod = "manual",
    foldtext = "v:lua.require'ctx-sidecar.panel.view'.foldtext()",
    fillchars = "fold: ,eob: ",
    winhighlight = "Folded:None",
    breakindent = true,
    breakindentopt = "list:-1",
  }
  for name, value in pairs(options) do
    vim.wo[self.win][0][name] = value
  end
  -- A wrapped line hangs under the text that follows its label.
  vim.bo[self.buf].formatlistpat = [[^ \S.\{-,12}  \+]]
end

---@return boolean
function View:is_open()
  return vim.api.nvim_win_is_valid(self.win) and vim.api.nvim_win_get_buf(self.win) == self.buf
end

---@return ctx_sidecar.Line
function View:current_line()
  return self.lines[vim.api.nvim_win_get_cursor(self.win)[1]] or { chunks = {} }
end

---@return ctx_sidecar.ViewState
function View:state()
  self:redraw(function() end)
  return { opened = self.opened, filter = self.filter, place = self.place }
end

---@param lines ctx_sidecar.Line[]
---@param filter? string What a filter has left starts unfolded, and the old folds return once it is cleared.
---@param message string Shown if there are no lines.
function View:show(lines, filter, message)
  if #lines > 0 and filter == self.filter and vim.deep_equal(lines, self.lines) then
    return
  end
  self:redraw(function()
    if filter ~= self.filter then
      self.filter, self.opened = filter, filter and {} or self.opened_unfiltered
    end
    self.lines = lines
    vim.api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
    if #lines == 0 then
      return window.fill(self.buf, { " " .. message })
    end
    self:write()
  end)
end

---The line above the text, which stays in sight however far the reader has scrolled.
---@param alert string?
---@param text string
function View:set_banner(alert, text)
  alert = alert and " " .. alert or ""
  local room = vim.api.nvim_win_get_width(self.win) - fit.width(alert) - 2
  local banner = ("%%#CtxSidecarWarning#%s%%* %s"):format(
    alert:gsub("%%", "%%%%"),
    fit.cut(text, room):gsub("%%", "%%%%")
  )
  -- A window of one line has no room for it.
  vim.wo[self.win][0].winbar = vim.api.nvim_win_get_height(self.win) > 1 and banner or ""
end

---Make a change, keeping the folds and the place.
---@private
---@param change fun()
function View:redraw(change)
  vim.api.nvim_win_call(self.win, function()
    self:remember()
    change()
    self:restore()
  end)
end

---Note the place and the folds, then clear the folds.
---@private
function View:remember()
  if #self.lines == 0 then
    return
  end
  self.place = place.note(self.lines)
  for number, line in ipairs(self.lines) do
    if line.fold then
      self.opened[line.id] = vim.fn.foldclosed(number) == -1
      -- A closed fold hides the state of those inside it.
      vim.cmd(("silent! %dfoldopen"):format(number))
    end
  end
  vim.cmd("normal! zE")
end

---@private
function View:write()
  local texts = vim.tbl_map(function(line)
    return vim.iter(line.chunks):fold("", function(text, chunk)
      return text .. chunk[1]
    end)
  end, self.lines)
  window.fill(self.buf, texts)
  for number, line in ipairs(self.lines) do
    local column = 0
    for _, chunk in ipairs(line.chunks) do
      local stop = column + #chunk[1]
      if chunk[2] then
        vim.api.nvim_buf_set_extmark(
          self.buf,
          namespace,
          number - 1,
          column,
          { end_col = stop, hl_group = chunk[2] }
        )
      end
      column = stop
    end
  end
end

---@private
function View:restore()
  -- Backwards, so that a fold is made and opened before the one around it exists.
  for number = #self.lines, 1, -1 do
    local line = self.lines[number]
    if line.fold then
      vim.cmd(("%d,%dfold"):format(number, number + line.fold))
      if vim.F.if_nil(self.opened[line.id], self.filter ~= nil or line.row.isOpen) then
        vim.cmd(("%dfoldopen"):format(number))
      end
    end
  end
  place.go(self.lines, #self.lines > 0 and self.place or nil)
end

return View
