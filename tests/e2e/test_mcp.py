"""The firewall on MCP traffic, between the real SDK's client and its server."""

import json
import subprocess
from pathlib import Path

import pytest

import clients
from clients.machine import SYSTEM_ROOTS
from lab import network
from lab.policy import API, grant
from lab.traffic import CRM, MCP_HEADERS, rules, tool_call, when
from lab.wire import response

CLIENTS = Path(clients.__file__).parent
PORT = 8443
EMAIL = {"verdict": "sanitize", "sanitize": {"presets": ["email"]}}
FIREWALL = rules(
    {"stage": "mcp", "tool_name_glob": "crm.wipe", "verdict": "deny"},
    {"stage": "mcp", "args_match": when("$.command", "contains", "rm -rf"), "verdict": "deny"},
    {"stage": "mcp", "tool_name_glob": "crm.echo"} | EMAIL,
    {"stage": "result", "tool_name_glob": "crm.payroll", "verdict": "deny"},
    {"stage": "result", "tool_name_glob": "crm.contact"} | EMAIL)

BLOCKED = "Lockgate blocked a call of the tool crm."
WITHHELD = "Lockgate withheld a result of the tool crm.payroll: denied by rule 4"
CASES = [(["shell", {"command": "ls é"}], [False, "ran ls é"]),
         (["shell", {"command": "rm -rf /"}], [True, BLOCKED + "shell: denied by rule 2"]),
         (["wipe", {}], [True, BLOCKED + "wipe: denied by rule 1"]),
         (["echo", {"text": "hi bo@example.test"}], [False, "hi [redacted:email]"]),
         (["payroll", {}], [True, WITHHELD]),
         (["contact", {}], [False, "write to [redacted:email]"])]
RESUMED = [(["shell", {"command": "ls", "later": True}], [False, "ran ls"]),
           (["payroll", {"later": True}], [True, WITHHELD])]


@pytest.fixture
def server(gateway, origin):
    certificate, pem = origin.authority.issue("api.example.test"), origin.host.folder / "mcp.pem"
    pem.write_text(certificate.pem + certificate.key_pem)
    node = origin.host.start("node", CLIENTS / "mcp_server.js", network.ORIGIN, PORT, pem,
                             stdout=subprocess.PIPE)
    assert node.stdout.readline() == b"ready\n"
    gateway.configure(workers=2)
    gateway.serve(grant("GET POST DELETE", origin=f"{API}:{PORT}", name="crm", inspect="mcp"),
                  firewall=FIREWALL)
    yield
    node.terminate()  # its streams never end, and the gateway would wait for them


def test_sdk_gets_every_verdict_on_every_transport(agent, server):
    cases = {"/mcp": CASES + RESUMED, "/json": CASES, "/sse": CASES * 3}
    calls = {path: [call for call, _ in each] for path, each in cases.items()}
    agent.host.environment["NODE_EXTRA_CA_CERTS"] = SYSTEM_ROOTS
    seen = json.loads(agent.run("node", CLIENTS / "mcp_client.js", f"{API}:{PORT}",
                                input=json.dumps(calls)).stdout)
    for path, each in cases.items():
        assert seen[path] == {
            "tools": ["echo", "shell", "payroll", "contact", "history"],
            "results": [result for _, result in each],
            "called": sorted(call[0] for call, (_, text) in each if not text.startswith(BLOCKED)),
            "errors": []}, path

    batch = [tool_call("wipe", 1), tool_call("shell", 2, command="ls"), tool_call("payroll", 3)]
    printed = agent.run("curl", "-sS", "-H", f"Accept: {MCP_HEADERS['Accept']}", "--json",
                        json.dumps(batch), f"{API}:{PORT}/json").stdout
    assert {each["id"]: each["result"]["content"][0]["text"] for each in json.loads(printed)} == {
        1: BLOCKED + "wipe: denied by rule 1", 2: "ran ls", 3: WITHHELD}


def test_batches_and_mirror_headers_on_the_wire(gateway, agent, origin):
    gateway.serve(CRM, firewall=FIREWALL)
    origin.route("/mcp", response(202, ""))

    def post(message, **mirrors):
        headers = {f"Mcp-{name.replace('_', '-')}": value for name, value in mirrors.items()}
        return agent.request("POST", "/mcp", MCP_HEADERS | headers, json.dumps(message))

    newest = {"Protocol_Version": "2026-07-28", "Method": "tools/call"}
    lying = post(tool_call("shell"), Name="wipe", **newest)
    assert (lying.status, lying.json()["error"]["code"]) == (400, -32020)
    denied = post(tool_call("wipe"), Name="wipe", **newest)
    assert (denied.status, denied.json()["result"]["resultType"]) == (200, "complete")
    assert origin.requests == []

    post(tool_call("echo", text="bo@example.test"), Name="echo", Param_Text="bo@example.test",
         **newest)
    assert origin.last.headers.get("Mcp-Param-Text") == "[redacted:email]"
    assert origin.last.json() == tool_call("echo", text="[redacted:email]")

    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    merged = post([tool_call("wipe", 7), notice])
    assert origin.last.json() == [notice]
    assert (merged.status, merged.headers.get("Content-Type")) == (200, "application/json")
    assert [(each["id"], each["result"]["isError"]) for each in merged.json()] == [(7, True)]
