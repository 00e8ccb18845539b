"""Report mode: what the policy would refuse goes on as it came, and never with a secret."""

import os

import pytest

from checks import assert_has, assert_ok, assert_refused, in_base64
from lab import network
from lab.api import Api
from lab.handover import Handover
from lab.policy import API, grant, naming
from lab.traffic import JSON, rules
from lab.websocket import ACCEPTED, HANDSHAKE, frame
from lab.wire import response

OWN = "own-7d1c0e55aa4f49b2"
BEARER = {"Authorization": f"Bearer {OWN}"}
WOULD_DENY = "[shadow] would deny: "


def agents(mode="report", networks=network.ORIGIN_NETWORKS):
    return {"builder": {"interface": "tap1", "mode": mode, "networks": networks},
            "other": {"interface": "tap2"}}


@pytest.fixture(autouse=True)
def own_token_is_never_stored(gateway):
    yield
    stored = [path.read_bytes() for path in gateway.folder.rglob("*") if path.is_file()]
    assert OWN not in gateway.output + str(gateway.log())
    assert not any(OWN.encode() in each for each in stored)


def test_what_would_be_refused_goes_as_it_came(gateway, agent, other_agent, origin):
    gateway.configure(workers=2)
    gateway.serve(grant("GET", "/granted", credential="api"),
                  grant("GET", "/asks", credential="api", approval="per_call"),
                  grant("GET", "/ruled", credential="api", name="ruled"),
                  grant(origin="https://public.example.test"), agents=agents(),
                  firewall=rules({"stage": "egress", "tool_name_glob": "ruled", "verdict": "deny"}))
    secret = gateway.secrets["api"]
    assert_refused(other_agent.get("/else", BEARER), "no_grant")

    client = agent.connect()
    assert_ok(client.get("/granted", BEARER))
    assert origin.last.headers.get("Authorization") == f"Bearer {secret}"
    with_secret = origin.last.wire

    own = BEARER | {"Cookie": "a=b", "X-Api-Key": "second", "X-Team": "7"}
    ours = {"Lockgate-Credential": "api", "Connection": "X-Hop", "X-Hop": "1",
            "X-Forwarded-Host": "a"}
    cases = {"/else": "no_grant", "/granted/1": "header_not_allowed"}
    for path in cases:
        assert_ok(client.get(path, own | ours | {"Host": "elsewhere.test"}))
        assert {name: origin.last.headers.get(name) for name in own} == own
        assert origin.last.headers.names == {"host"} | {name.lower() for name in own}
        assert origin.last.headers.get("Host") == "api.example.test"
    for path, code in ("/asks", "approval_pending"), ("/ruled", "rule_denied"):
        assert_ok(client.get(path, BEARER))
        assert origin.last.headers.get("Authorization") == BEARER["Authorization"]
        cases[path] = code
    assert_ok(client.get("/placeholder", naming("api")))
    assert origin.last.wire is not with_secret and secret.encode() not in origin.last.wire.received

    token = gateway.record(path="/granted")["token"]
    for path, code in cases.items():
        record = gateway.record(path=path, agent="builder")
        assert_has(record, code=code, verdict="audit", sent="yes", outcome="ok", credential=None,
                   token=token, token_form="bearer")
        assert record["detail"].startswith(WOULD_DENY)
        headers = ["-H", "X-Team: 7"] if path == "/granted/1" else []
        dry = gateway.json("test", "GET", API + path, "--agent", "builder", "--resolve",
                           network.ORIGIN, *headers)
        assert_has(dry, verdict="audit", code=code, rule=record["rule"], credential=None)
    assert_has(gateway.record(path="/placeholder"), token=None, token_form="named api")

    assert_ok(agent.get("/private", BEARER, origin="https://public.example.test"))
    assert origin.last.headers.get("Authorization") == BEARER["Authorization"]
    assert gateway.record(path="/private")["detail"].startswith("[shadow] would strip")

    gateway.stop()
    gateway.start()
    assert_ok(agent.get(f"/query?api_key={OWN}&page=2"))
    assert origin.last.target == f"/query?api_key={OWN}&page=2"
    assert_ok(agent.get("/basic", {"Authorization": "Basic " + in_base64(f"bot:{OWN}")}))
    assert_has(gateway.record(path="/query"), token=token, token_form="query api_key")
    assert_has(gateway.record(path="/basic"), token=token, token_form="basic bot")


def test_the_work_goes_on(gateway, agent, other_agent, origin):
    gateway.serve(grant("GET", "/away", credential="api"), agents=agents())
    assert agent.look_up("new.example.test") == [network.ORIGIN]
    assert agent.look_up("lockgate.internal") == [network.GATEWAY]
    assert other_agent.look_up("new.example.test") == [network.OTHER_GATEWAY]

    moved = response(302, "", {"Location": "https://cdn.example.test/a", "Set-Cookie": "a=b"})
    origin.route("/moved", moved)
    origin.route("/away", moved)
    reply = agent.get("/moved", BEARER)
    assert (reply.status, reply.headers.get("Set-Cookie")) == (302, "a=b")
    assert_refused(agent.get("/away"), "redirect_blocked", sent="yes")

    large = os.urandom(3 << 20)
    for body, headers in (large, JSON), ([large[:9], large[9:]], {}), (b'{"op": "wipe"}', JSON):
        assert_ok(agent.request("POST", f"/upload/{len(body)}", headers, body))
        assert origin.last.body == (large if isinstance(body, list) else body)
    assert_has(gateway.record(path="/upload/14"), body_shape="json op")

    command = f"{'0' * 40} {'1' * 40} refs/heads/main"
    push = [f"{len(command) + 4:04x}{command[:50]}".encode(), f"{command[50:]}0000PACK".encode(),
            large]
    assert_ok(agent.request("POST", "/app/git-receive-pack",
                            {"Content-Type": "application/x-git-receive-pack-request"}, push))
    assert origin.last.body == b"".join(push)
    assert_has(gateway.record(path="/app/git-receive-pack"), operation="git push refs/heads/main")

    handover = Handover(origin)
    origin.route("/ws", lambda request: handover.give(request.wire))
    near = agent.connect()
    near.send_request("GET", "/ws", HANDSHAKE | BEARER)
    far = handover.take()
    far.send(ACCEPTED)
    assert near.read_head().status == 101
    gateway.reload(grant("GET", "/edited"), agents=agents())
    near.send(frame(b"hello"))
    assert far.read(len(frame(b"hello"))) == frame(b"hello")
    gateway.reload(grant("GET", "/ws", upgrade="websocket"), agents=agents("enforce"))
    assert gateway.record(path="/ws")["detail"].endswith("took away what allowed this request")


def test_what_still_holds_and_where_it_is_said(gateway, agent, origin, dns):
    gateway.serve(grant("GET", "/rated", rate={"requests": 1, "per_seconds": 600}),
                  agents=agents(networks=[]))
    assert_ok(agent.get("/else"))
    assert_refused(agent.get("/", origin="https://private.example.test"), "address_blocked")
    assert agent.look_up("private.example.test") == [network.GATEWAY]
    assert_refused(agent.get("/a/%2e%2e/b"), "request_ambiguous", 400)
    assert_refused(agent.request("TRACE", "/"), "no_grant")
    assert_ok(agent.get("/rated"))
    assert_refused(agent.get("/rated", {"X-Team": "7"}), "rate_limited", 429)
    assert origin.targets == ["/else", "/rated"]

    loud = "REPORT MODE is on for builder"
    assert loud in gateway.stderr and loud in gateway.run("check").stderr
    assert loud in gateway.run("status").stdout and loud in gateway.run("reload").stdout
    assert loud in gateway.run("doctor", status=None).stdout
    assert loud in gateway.run("run", "--agent", "builder", "--", "true").stderr
    assert loud in Api(gateway).get("status")["warnings"][0]

    gateway.run("session", "quarantine", "standing-builder")
    assert "quarantine" in assert_refused(agent.get("/else"), "rule_denied")
    assert agent.look_up("words.example.test") == [network.GATEWAY]
    assert "words.example.test" not in dns.names
