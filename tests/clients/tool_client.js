// Usage: tool_client.js ORIGIN, with a JSON list of {api, model, tool, stream, schema} on stdin.
// Asks for each with the vendor's SDK and its stream helper, and prints what the SDK made of the
// replies: {text, calls, stop}, or {error, status, message}.
import { readFileSync } from "node:fs";

import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const origin = process.argv[2];
const apiKey = "lockgate-api";
const openai = new OpenAI({ apiKey, baseURL: `${origin}/v1`, maxRetries: 0 });
const anthropic = new Anthropic({ apiKey, baseURL: origin, maxRetries: 0 });
const google = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin } });

const messages = [{ role: "user", content: "Tidy up." }];
const parameters = { type: "object", properties: {} };
const answer = { name: "answer", strict: true, schema: parameters };

const apis = {
  async chat({ model, tool, stream, schema }) {
    const request = { model, messages, tools: [{ type: "function", function: { name: tool, parameters, strict: true } }] };
    if (schema) request.response_format = { type: "json_schema", json_schema: answer };
    const completions = openai.chat.completions;
    const reply = await (stream ? completions.stream(request).finalChatCompletion() : completions.parse(request));
    const { message, finish_reason: stop } = reply.choices[0];
    const calls = (message.tool_calls ?? []).map(({ id, function: f }) => [id, f.name, JSON.parse(f.arguments)]);
    return { text: message.refusal ?? message.content ?? "", calls, stop };
  },

  async responses({ model, tool, stream, schema }) {
    const request = { model, input: messages, tools: [{ type: "function", name: tool, parameters }] };
    if (schema) request.text = { format: { type: "json_schema", ...answer } };
    const told = new Map(); // each call's arguments as the helper adds them up
    const note = ({ item_id: id, snapshot }) => told.set(id, snapshot);
    const reply = await (stream
      ? openai.responses.stream(request).on("response.function_call_arguments.delta", note).finalResponse()
      : openai.responses.parse(request));
    const calls = reply.output.filter((item) => item.type === "function_call");
    if (stream && JSON.stringify([...told]) !== JSON.stringify(calls.map((call) => [call.id, call.arguments])))
      throw new Error(`the deltas differ from the response: ${[...told]}`);
    const parts = reply.output.flatMap((item) => item.content ?? []);
    return {
      text: parts.map((part) => part.text ?? part.refusal).join(""),
      calls: calls.map((call) => [call.call_id, call.name, JSON.parse(call.arguments)]),
      stop: reply.status,
    };
  },

  async anthropic({ model, tool, stream }) {
    const request = { model, max_tokens: 99, messages, tools: [{ name: tool, input_schema: parameters }] };
    const reply = await (stream ? anthropic.messages.stream(request).finalMessage() : anthropic.messages.create(request));
    return {
      text: reply.content.map((block) => block.text ?? "").join(""),
      calls: reply.content.filter((block) => block.type === "tool_use").map(({ id, name, input }) => [id, name, input]),
      stop: reply.stop_reason,
    };
  },

  // By way of a chat, whose history keeps only the turns that the SDK finds valid.
  async gemini({ model, tool, stream }) {
    const chat = google.chats.create({ model, config: { tools: [{ functionDeclarations: [{ name: tool }] }] } });
    const request = { message: messages[0].content };
    let last;
    for await (last of stream ? await chat.sendMessageStream(request) : [await chat.sendMessage(request)]);
    const parts = chat.getHistory(true).slice(1).flatMap((content) => content.parts);
    const calls = parts.filter((part) => part.functionCall);
    if (calls.length && !calls[0].thoughtSignature) throw new Error("the first call has no signature");
    return {
      text: parts.map((part) => part.text ?? "").join(""),
      calls: calls.map(({ functionCall: { id, name, args } }) => [id, name, args]),
      stop: last.candidates[0].finishReason,
    };
  },
};

const outcomes = [];
for (const question of JSON.parse(readFileSync(0, "utf8"))) {
  const failed = (error) => ({ error: error.constructor.name, status: error.status, message: error.message });
  outcomes.push(await apis[question.api](question).catch(failed));
}
console.log(JSON.stringify(outcomes));
