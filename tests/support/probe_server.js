#!/usr/bin/env node
// The part of probe_server.py that shows how Node behaves in a sandbox.
const tools = {
  fetch: async ({url}) => (await fetch(url)).text(),
  shell: async ({line}) => require("child_process").execSync(line, {stdio: "pipe"}).toString(),
  variables: async () => JSON.stringify(process.env),
  arguments: async () => JSON.stringify([require("./package.json").version, ...process.argv.slice(2)]),
};
const said = (text, isError) => ({content: [{type: "text", text}], isError});
const methods = {
  "initialize": () => (
    {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "probe", version: "1"}}),
  "tools/list": () => ({tools: Object.keys(tools).map((name) => ({name, inputSchema: {type: "object"}}))}),
  "tools/call": (params) => tools[params.name](params.arguments).then(
    (text) => said(text, false), (error) => said(error.message, true)),
};
require("readline").createInterface({input: process.stdin}).on("line", async (line) => {
  const {id, method, params} = JSON.parse(line);
  const answer = methods[method] ? {result: await methods[method](params)} : {error: {code: -32601, message: "no"}};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
});
