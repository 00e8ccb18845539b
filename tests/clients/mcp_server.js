// Usage: mcp_server.js ADDRESS PORT PEM_FILE. The MCP SDK's server: with sessions and resumable
// streams at /mcp, stateless and in plain JSON at /json, and on the old transport at /sse.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const called = [];
const tools = {
  echo: ({ text }) => text,
  shell: ({ command }) => `ran ${command}`,
  wipe: () => "wiped",
  payroll: () => "salaries",
  contact: () => "write to ann@example.test",
  history: () => called.splice(0).join(" "),
};

async function serve(transport) {
  const server = new Server({ name: "crm", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
  }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { closeSSEStream }) => {
    const text = tools[params.name](params.arguments);
    if (params.name !== "history") called.push(params.name);
    if (params.arguments.later) closeSSEStream();
    return { content: [{ type: "text", text }] };
  });
  await server.connect(transport);
  return transport;
}

const events = [];
const eventStore = {
  storeEvent: async (stream, message) => `${events.push({ stream, message }) - 1}`,
  async replayEventsAfter(lastId, { send }) {
    const { stream } = events[lastId];
    for (let id = Number(lastId) + 1; id < events.length; id++)
      if (events[id].stream === stream) await send(`${id}`, events[id].message);
    return stream;
  },
};

const sessions = new Map();
const routes = {
  async "/mcp"(request, response) {
    const options = { sessionIdGenerator: randomUUID, eventStore, retryInterval: 10 };
    options.onsessioninitialized = (id) => sessions.set(id, transport);
    const transport =
      sessions.get(request.headers["mcp-session-id"]) ??
      (await serve(new StreamableHTTPServerTransport(options)));
    await transport.handleRequest(request, response);
  },
  async "/json"(request, response) {
    const transport = await serve(new StreamableHTTPServerTransport({ enableJsonResponse: true }));
    await transport.handleRequest(request, response);
  },
  async "/sse"(request, response) {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await serve(transport);
  },
  "/messages": (request, response, query) =>
    sessions.get(query.get("sessionId")).handlePostMessage(request, response),
};

const [address, port, pemFile] = process.argv.slice(2);
createServer({ key: readFileSync(pemFile), cert: readFileSync(pemFile) }, (request, response) => {
  const url = new URL(request.url, "https://api.example.test");
  routes[url.pathname](request, response, url.searchParams);
}).listen(Number(port), address, () => console.log("ready"));
