"""Small requests and replies of the APIs that the firewall inspects."""

import json

from lab.policy import grant, naming
from lab.wire import response

JSON = {"Content-Type": "application/json"}
MODEL_HEADERS = JSON | naming("claude")
MCP_HEADERS = JSON | {"Accept": "application/json, text/event-stream"}

CRM = grant("GET POST DELETE", path="/mcp", name="crm", inspect="mcp")
MODEL = grant("POST", path="/v1/messages", name="llm", inspect="anthropic", credential="claude")


def tool_call(tool, number=1, **arguments):
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call",
            "params": {"name": tool, "arguments": arguments}}


def call_tool(client, tool, **arguments):
    return client.request("POST", "/mcp", MCP_HEADERS, json.dumps(tool_call(tool, **arguments)))


def answer_tool(request, text="done"):
    result = {"content": [{"type": "text", "text": text}]}
    answer = {"jsonrpc": "2.0", "id": request.json()["id"], "result": result}
    return response(200, json.dumps(answer), JSON)


def prompt(model="lab-model", max_tokens=1000, **fields):
    return json.dumps({"model": model, "max_tokens": max_tokens,
                       "messages": [{"role": "user", "content": "Hello"}]} | fields)


def ask_model(client, **fields):
    return client.request("POST", "/v1/messages", MODEL_HEADERS, prompt(**fields))


def completion(*content, output_tokens=1000):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "lab-model",
               "content": content or [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn",
               "usage": {"input_tokens": 10, "output_tokens": output_tokens}}
    return response(200, json.dumps(message), JSON)


def rules(*each, **keys):
    """A `firewall` section. Rules are numbered from 1."""
    return {"rules": [{"id": number} | rule for number, rule in enumerate(each, 1)]} | keys


def when(path, op, value):
    return {"clauses": [{"path": path, "op": op, "value": value}]}
