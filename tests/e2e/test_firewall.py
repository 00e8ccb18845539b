"""Rules on the live path: what leaves, and what the log and the feed say of it."""

import gzip
import json

from checks import assert_has, assert_ok, assert_refused
from lab import network
from lab.policy import API, grant
from lab.traffic import (CRM, JSON, MCP_HEADERS, MODEL, MODEL_HEADERS, answer_tool, ask_model,
                         call_tool, completion, prompt, rules, tool_call, when)
from lab.waiting import wait_until
from lab.wire import chunk, head

CLEAN_EMAIL = {"verdict": "sanitize", "sanitize": {"presets": ["email"]}}


def test_egress_rules_narrow_what_grants_allow(gateway, agent, origin):
    gateway.serve(grant("GET PUT", body="any"), grant("POST", name="notes", body="any"),
                  firewall=rules(
        {"stage": "egress", "tool_name_glob": "http.get", "verdict": "deny", "label": "No admin",
         "args_match": when("$.path", "contains", "/admin")},
        {"stage": "egress", "tool_name_glob": "notes", "verdict": "deny",
         "args_match": when("$.body.kind", "eq", "secret")},
        {"stage": "egress", "tool_name_glob": "http.put", "verdict": "audit",
         "egress": {"deny": [network.ORIGIN]}},
        {"stage": "egress", "verdict": "allow"}))

    assert "No admin" in assert_refused(agent.get("/%61dmin"), "rule_denied")
    zipped = gzip.compress(b'{"kind": "secret"}')
    assert_refused(agent.request("POST", "/", JSON | {"Content-Encoding": "gzip"}, zipped),
                   "rule_denied")
    assert_refused(agent.request("DELETE", "/"), "no_grant")
    assert origin.requests == []

    assert_ok(agent.request("POST", "/", JSON, '{"kind": "plain"}'))
    assert_ok(agent.request("PUT", "/flagged", {}, "text"))
    assert_has(gateway.record(path="/%61dmin"), rule=1, verdict="deny", outcome="policy_denied")
    assert_has(gateway.record(path="/flagged"), rule=3, verdict="audit", outcome="ok",
               session="standing-tap1")


def test_cleaned_call_is_the_one_that_is_checked_hashed_and_sent(gateway, agent, origin):
    strict = grant("POST", path="/strict", name="strict", inspect="mcp",
                   body={"type": "json", "require": [
                       {"path": "$.params.arguments.to", "op": "contains", "value": "@"}]})
    gateway.serve(CRM, strict, firewall=rules({"stage": "mcp"} | CLEAN_EMAIL))
    origin.route("/mcp", answer_tool)
    # Large and compressed, so that it is judged beside the loop.
    body = json.dumps(tool_call("mail", to="ann@example.test", text="x" * 2_000_000)).encode()

    reply = agent.request("POST", "/mcp", MCP_HEADERS | {"Content-Encoding": "gzip"},
                          gzip.compress(body))
    assert reply.json()["result"]["content"][0]["text"] == "done"
    assert origin.last.json()["params"]["arguments"]["to"] == "[redacted:email]"
    assert origin.last.headers.get("Content-Encoding") is None

    (gateway.folder.parent / "sent.json").write_bytes(origin.last.body)
    dry = gateway.json("test", "POST", API + "/mcp", "-H", "Content-Type: application/json", "-d",
                       f"@{gateway.folder.parent}/sent.json", "--resolve", network.ORIGIN)
    assert_has(gateway.record(path="/mcp"), action_hash=dry["action_hash"], calls=[
        {"stage": "mcp", "verdict": "sanitize", "rule": 1, "tool": "crm.mail"}])

    detail = assert_refused(agent.request("POST", "/strict", MCP_HEADERS, body), "body_not_allowed")
    assert "no longer fits the grant strict" in detail
    assert origin.targets == ["/mcp"]


def test_calls_in_replies_reach_log_and_feed_without_the_secret(gateway, agent, origin):
    gateway.serve(MODEL, firewall=rules({"tool_name_glob": "shell.*", "verdict": "deny"}))
    secret = gateway.secrets["claude"]
    origin.route("/v1/messages", completion(
        {"type": "tool_use", "id": "a", "name": "mcp__shell__run", "input": {"c": "private"}},
        {"type": "tool_use", "id": "b", "name": secret, "input": {}}))

    kinds = [block["type"] for block in ask_model(agent).json()["content"]]
    assert kinds == ["text", "tool_use"]
    record = gateway.record(path="/v1/messages")
    assert_has(record, rule=1, verdict="deny", outcome="ok")
    assert [(call["tool"], call["verdict"]) for call in record["calls"]] == [
        ("shell.run", "deny"), ("*" * len(secret), "audit")]
    events = wait_until(lambda: gateway.lines("events", "--tool", "shell.run"), "the feed has it")
    assert_has(events[0], stage="response", verdict="deny", rule=1, agent="tap1")
    assert "private" not in gateway.output


def test_shadow_mode_only_reports(gateway, agent, origin):
    gateway.serve(CRM, firewall=rules({"tool_name_glob": "crm.*", "verdict": "deny"}, shadow=True))
    origin.route("/mcp", answer_tool)
    assert "isError" not in call_tool(agent, "erase").json()["result"]
    assert_refused(agent.get("/elsewhere"), "no_grant")
    events = wait_until(lambda: gateway.lines("events", "--tool", "crm.erase"), "the feed has it")
    assert events[0]["verdict"] == "audit" and events[0]["reason"].startswith("[shadow] would ")


def test_new_rules_reach_what_is_under_way(gateway, agent, origin):
    grants = CRM, MODEL, grant("POST", "/upload", body="any")
    gateway.serve(*grants)
    origin.route("/mcp", head("HTTP/1.1 200 OK", {"Content-Type": "text/event-stream",
                                                  "Transfer-Encoding": "chunked"}))
    stream = agent.connect()
    stream.send_request("GET", "/mcp", {"Accept": "text/event-stream"})
    pieces = stream.read_head().pieces()
    server = origin.last.wire
    upload = agent.connect()
    upload.send(head("POST /upload HTTP/1.1", {"Transfer-Encoding": "chunked"}) + chunk("one"))
    origin.route("/v1/messages", lambda _: None)
    model = agent.connect()
    model.send_request("POST", "/v1/messages", MODEL_HEADERS, prompt())
    wait_until(lambda: len(origin.requests) == 3, "the origin has the heads")

    gateway.reload(*grants, firewall=rules({"tool_name_glob": "crm.erase", "verdict": "deny"},
                                           {"tool_name_glob": "http.post", "verdict": "deny"}))
    assert upload.read_reply().code == "no_grant"
    tools = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "erase"}, {"name": "read"}]}}
    server.send(chunk(f"data: {json.dumps(tools)}\n\n"))
    listed = json.loads(next(pieces).removeprefix(b"data:"))["result"]["tools"]
    assert listed == [{"name": "read"}]
    [asked] = [each for each in origin.requests if each.target == "/v1/messages"]
    asked.wire.send(completion({"type": "tool_use", "name": "mcp__crm__erase", "input": {}}))
    assert "rule 1" in model.read_reply().json()["content"][0]["text"]
