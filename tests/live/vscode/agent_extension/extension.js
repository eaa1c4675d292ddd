// An agent with no transcript, which uses the API that ctx-sidecar exports.
const vscode = require("vscode");

exports.activate = () => {
  const sidecar = vscode.extensions.getExtension("ctx-sidecar.ctx-sidecar").exports;
  const record = (fields) => ({ v: 1, kernel: "mine", sessionId: "m1", at: new Date().toISOString(), ...fields });
  const body = { messages: [{ role: "user", content: "hello" }] };
  let binding;

  vscode.commands.registerCommand("agent.bind", () => {
    binding = sidecar.bindSession({ kernel: "mine", id: "m1" });
  });
  vscode.commands.registerCommand("agent.ask", () =>
    sidecar.record([
      record({ type: "request", requestId: "r1", api: "openai-chat", model: "gpt-4o", size: 8000, body }),
      record({ type: "usage", requestId: "r1", usage: { prompt_tokens: 2000, completion_tokens: 5 } }),
    ]),
  );
  vscode.commands.registerCommand("agent.leave", () => binding.dispose());

  // code-server does not notice a settings file that is changed from outside, so the tests change one from here.
  const warnAt = (percent) => vscode.workspace.getConfiguration("ctxSidecar").update("warningPercent", percent, true);
  vscode.commands.registerCommand("agent.warnEarly", () => warnAt(40));
  vscode.commands.registerCommand("agent.warnAsUsual", () => warnAt(undefined));
  vscode.commands.registerCommand("agent.notify", () =>
    vscode.workspace.getConfiguration("ctxSidecar").update("notifyAtThresholds", true, true),
  );
};
