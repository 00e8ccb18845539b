"""The firewall on traffic to models, as the vendors' own SDKs see it."""

import gzip
import json
import threading
import zlib
from pathlib import Path

import pytest

import clients
from clients.machine import SYSTEM_ROOTS
from clients.model_replies import APIS, Anthropic, Chat, Gemini, Responses
from lab.policy import API, grant
from lab.waiting import PATIENCE_SECONDS
from lab.wire import LAST_CHUNK, chunk, head, response

CLIENT = Path(clients.__file__).parent / "tool_client.js"
JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}

DENIED = "call_1", "shell", {"command": "rm -rf /srv"}
ALLOWED = "call_2", "shell", {"command": "ls \"é\"", "depth": 2}
LEAKING = "call_3", "mail", {"to": ["ann@example.test"], "body": "hello"}
CLEANED = "call_3", "mail", {"to": ["[redacted:email]"], "body": "hello"}
NOTICE = "rule 1 (No recursive delete)"

RULES = [
    {"id": 1, "label": "No recursive delete", "stage": "response", "tool_name_glob": "shell",
     "args_match": {"clauses": [{"path": "$.command", "op": "contains", "value": "rm -rf"}]},
     "verdict": "deny"},
    {"id": 2, "stage": "response", "tool_name_glob": "mail", "verdict": "sanitize",
     "sanitize": {"presets": ["email"]}},
    {"id": 3, "label": "No exports", "stage": "inbound", "tool_name_glob": "crm.export",
     "verdict": "deny"},
    {"id": 4, "label": "No payroll", "stage": "result", "tool_name_glob": "payroll",
     "verdict": "deny"},
]


@pytest.fixture
def inspecting(gateway):
    paths = {"openai": ["/v1/chat/", "/v1/responses", "/v1/batches"], "anthropic": ["/v1/messages"],
             "gemini": ["/v1beta/"]}
    gateway.serve(*(grant("GET POST", path, credential="api", inspect=dialect)
                    for dialect in paths for path in paths[dialect]), firewall={"rules": RULES})


def in_gzip(pieces):
    """Flushed after each piece, as a server that streams would."""
    packer = zlib.compressobj(wbits=31)
    packed = [packer.compress(each.encode()) + packer.flush(zlib.Z_SYNC_FLUSH) for each in pieces]
    return packed + [packer.flush()]


def reply(api, stream, text, calls, is_packed=False):
    pieces = api.events(text, calls) if stream else [json.dumps(api.whole(text, calls))]
    headers = (EVENTS if stream else JSON) | {"Content-Encoding": "gzip" if is_packed else None}
    return response(200, in_gzip(pieces) if is_packed else pieces, headers)


class Survey:
    """Many questions for one Node process. Each names a model of its own, which picks the reply."""

    def __init__(self, lab):
        self.lab, self.questions, self.replies = lab, [], {}

    def add(self, api, stream, answer=None, tool="shell", **options):
        model = f"m{len(self.questions)}"
        self.questions.append({"api": api.name, "model": model, "tool": tool, "stream": stream}
                              | options)
        self.replies[model] = answer
        self.lab.origin.route(api.path(model, stream),
                              lambda request: self.replies[request.json().get("model", model)])

    def run(self):
        self.lab.agent.host.environment["NODE_EXTRA_CA_CERTS"] = SYSTEM_ROOTS
        printed = self.lab.agent.run("node", CLIENT, API, input=json.dumps(self.questions)).stdout
        return iter(json.loads(printed))


def calls_of(outcome):
    assert "error" not in outcome, outcome
    return [tuple(call) for call in outcome["calls"]]


def test_sdks_parse_what_the_verdicts_leave(lab, inspecting):
    survey = Survey(lab)
    ways = [(api, stream) for api in APIS for stream in (False, True)]
    for api, stream in ways:
        for is_packed in False, True:
            survey.add(api, stream,
                       reply(api, stream, "On it.", [DENIED, ALLOWED, LEAKING], is_packed))
        survey.add(api, stream, reply(api, stream, "", [DENIED]))
        survey.add(api, stream, tool="mcp__crm__export")
    with_schema = [(api, stream) for api, stream in ways if api.dialect == "openai"]
    for api, stream in with_schema:
        survey.add(api, stream, reply(api, stream, "", [DENIED]), schema=True)

    split_name = [{"index": 0, "id": "call_1", "type": "function", "function": {"name": "sh"}},
                  {"index": 0, "function": {"name": "ell", "arguments": json.dumps(DENIED[2])}}]
    one_index = [{"index": 0, "id": id, "type": "function",
                  "function": {"name": name, "arguments": json.dumps(args)}}
                 for id, name, args in (ALLOWED, DENIED, LEAKING)]
    # The SDK would close the JSON itself, and so find a command.
    unclosed = Anthropic.events("", [DENIED])
    unclosed[-4] = unclosed[-4].replace('\\"}"', '\\""')
    survey.add(Chat, True, response(200, Chat.chunks("", split_name), EVENTS))
    survey.add(Chat, True, response(200, Chat.chunks("", one_index), EVENTS))
    survey.add(Anthropic, True, response(200, unclosed, EVENTS))
    for api in Chat, Responses, Anthropic:
        survey.add(api, True, response(200, api.events("", [ALLOWED])[:4], EVENTS))

    outcomes = survey.run()
    for api, stream in ways:
        for mixed in next(outcomes), next(outcomes):
            assert calls_of(mixed) == [ALLOWED, CLEANED], (api, stream)
            assert mixed["text"].startswith("On it.") and NOTICE in mixed["text"]
            assert mixed["stop"] == api.stops[1]
        alone, offer = next(outcomes), next(outcomes)
        assert (calls_of(alone), alone["stop"]) == ([], api.stops[0]) and NOTICE in alone["text"]
        assert offer["error"] == ("ApiError" if api is Gemini else "BadRequestError")
        assert offer["status"] == 400 and "rule 3 (No exports)" in offer["message"]
    for _ in with_schema:
        assert NOTICE in next(outcomes)["text"]
    assert calls_of(next(outcomes)) == []
    assert calls_of(next(outcomes)) == [ALLOWED, CLEANED]
    mended = next(outcomes)
    assert calls_of(mended) == [] and "cut short" in mended["text"]
    assert ["error" in cut for cut in outcomes] == [True] * 3
    assert not any(b"crm" in request.body for request in lab.origin.requests)


def test_traffic_without_an_sdk(lab, inspecting):
    def post(api, body, stream=True, headers=None):
        return lab.agent.request("POST", api.path("m", stream), JSON | (headers or {}), body)

    # What no verdict changes passes byte for byte, in both directions.
    question = '{ "model":"m", "contents": [], "messages" : [], "seed": 1.50 }'
    for api in APIS:
        events = api.events("On it.", [ALLOWED])
        lab.origin.route(api.path("m", True), response(200, events, EVENTS))
        assert post(api, question).body == "".join(events).encode()
        assert lab.origin.last.body == question.encode()

    # Gemini's stream without `alt=sse`.
    array = json.dumps([Gemini.reply([part]) for part in Gemini.parts("", [DENIED, ALLOWED])])
    lab.origin.route(Gemini.path("m", True), response(200, array, JSON))
    notice, call = (each["candidates"][0]["content"]["parts"][0]
                    for each in post(Gemini, question).json())
    assert NOTICE in notice["text"] and call == Gemini.parts("", [ALLOWED])[0]

    # A result is withheld, also from a compressed request.
    asked = {"type": "tool_use", "id": "t", "name": "payroll"}
    history = [{"role": "assistant", "content": [asked]},
               {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t",
                                             "content": "Ann earns 9"}]}]
    packed = gzip.compress(json.dumps({"model": "m", "messages": history}).encode())
    assert post(Anthropic, packed, headers={"Content-Encoding": "gzip"}).status == 200
    assert "rule 4 (No payroll)" in lab.origin.last.json()["messages"][1]["content"][0]["content"]

    # A stored response has the same calls.
    lab.origin.route("/v1/responses/resp_1", reply(Responses, False, "", [DENIED, ALLOWED]))
    stored = lab.agent.get("/v1/responses/resp_1").json()
    assert [item["type"] for item in stored["output"]] == ["message", "function_call"]

    sent = len(lab.origin.requests)
    searching = post(Responses, '{"model": "m", "input": "", "tools": [{"type": "web_search"}]}')
    assert (searching.status, searching.code) == (400, "body_not_allowed")
    assert "server_tools" in searching.json()["error"]["message"]
    batch = lab.agent.request("POST", "/v1/batches", JSON, "{}")
    assert (batch.status, batch.code) == (403, "no_grant")
    assert len(lab.origin.requests) == sent


def test_text_passes_while_a_call_is_still_to_come(lab, inspecting):
    events, was_shown = Anthropic.events("On it.", [DENIED]), threading.Event()
    text, call = "".join(events[:4]), "".join(events[4:])

    def begin(request):
        request.wire.send(head("HTTP/1.1 200 OK", EVENTS | {"Transfer-Encoding": "chunked"})
                          + chunk(text + call[:300]))
        assert was_shown.wait(PATIENCE_SECONDS)
        return chunk(call[300:]) + LAST_CHUNK

    lab.origin.route("/v1/messages", begin)
    connection = lab.agent.connect()
    connection.send_request("POST", "/v1/messages", JSON, '{"model": "m", "messages": []}')
    answer = connection.read_head("POST")
    pieces, seen = answer.pieces(), b""
    while len(seen) < len(text):
        seen += next(pieces)
    assert seen == text.encode()
    was_shown.set()
    rest = b"".join(pieces)
    assert NOTICE.encode() in rest and b"/srv" not in rest
