// Usage: mcp_client.js ORIGIN. Reads {PATH: [[TOOL, ARGUMENTS], ...]}, makes the calls of each path
// at once with the MCP SDK, and prints what it saw.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const seen = {};
for (const [path, calls] of Object.entries(JSON.parse(readFileSync(0)))) {
  const Transport = path === "/sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  const client = new Client({ name: "agent", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(`${error}`);
  await client.connect(new Transport(new URL(path, process.argv[2])));
  const call = async ([name, values]) => {
    const { content, isError = false } = await client.callTool({ name, arguments: values });
    return [isError, content[0].text];
  };
  seen[path] = {
    tools: (await client.listTools()).tools.map(({ name }) => name),
    results: await Promise.all(calls.map(call)),
    called: (await call(["history", {}]))[1].split(" ").sort(),
    errors: [...errors],
  };
  await client.close();
}
console.log(JSON.stringify(seen));
