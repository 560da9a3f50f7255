// Runs one scenario of the official MCP conformance suite, and prints its checks as JSON.
// The suite can't send a credential, so it talks to a loopback proxy that adds one.
//
// Usage: GRAPHBAN_API_KEY=… node conformance.js URL REVISION SCENARIO

import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

const [url, revision, scenario] = process.argv.slice(2);

const proxy = http.createServer((request, response) => {
  // Raw headers keep the Host, the case and the repeats that the scenarios probe with.
  const headers = [...request.rawHeaders, "Authorization", `Bearer ${process.env.GRAPHBAN_API_KEY}`];
  const upstream = http.request(url, { method: request.method, headers }, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.rawHeaders));
  });
  request.pipe(upstream.on("error", (error) => response.destroy(error)));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const results = mkdtempSync(join(tmpdir(), "graphban-conformance-"));
try {
  const suite = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const target = ["--url", `http://127.0.0.1:${proxy.address().port}/api/mcp`];
  const choice = ["--spec-version", revision, "--scenario", scenario];
  const report = ["--output-dir", results, "--timeout", "300000"];
  const stdio = ["ignore", process.stderr, process.stderr];
  await once(spawn(process.execPath, [suite, "server", ...target, ...choice, ...report], { stdio }), "exit");
  const [checks] = globSync("*/checks.json", { cwd: results });
  process.stdout.write(readFileSync(join(results, checks)));
} finally {
  rmSync(results, { recursive: true });
  proxy.close().closeAllConnections();
}
