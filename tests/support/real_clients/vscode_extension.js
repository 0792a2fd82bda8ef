// Starts every MCP server, and writes down the editor's tools once the awaited ones are among them.
const fs = require("fs");
const vscode = require("vscode");
const { awaited, report } = require("./task.json");

exports.activate = async () => {
  const isOffered = (description) => vscode.lm.tools.some((tool) => tool.description === description);
  const options = { autoTrustChanges: true, waitForLiveTools: true };
  // Nothing tells when the editor has found its servers, and the command starts only those that it knows.
  do {
    await vscode.commands.executeCommand("workbench.mcp.startServer", "*", options);
    await new Promise((resolve) => setTimeout(resolve, 500));
  } while (!awaited.every(isOffered));
  const tools = vscode.lm.tools.map(({ name, description }) => ({ name, description }));
  fs.writeFileSync(`${report}.part`, JSON.stringify(tools));
  fs.renameSync(`${report}.part`, report);
};
