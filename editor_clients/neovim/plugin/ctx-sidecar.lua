vim.api.nvim_create_user_command("CtxSidecar", function(call)
  require("ctx-sidecar.commands").run(call.args)
end, {
  nargs = "?",
  desc = "Show how full the agent's context is",
  complete = function(lead)
    return require("ctx-sidecar.commands").complete(lead)
  end,
})
