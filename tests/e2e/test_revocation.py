"""What a reload takes away is gone at once, and what it leaves is not disturbed."""

import threading

from checks import assert_has, assert_ok, assert_refused
from lab import network
from lab.policy import grant
from lab.waiting import PATIENCE_SECONDS, wait_until
from lab.wire import LAST_CHUNK, chunk, head, response


def start_post_that_waits_to_connect(agent, origin):
    """Returns the agent's connection. The origin waits for `may_shake_hands`."""
    origin.may_shake_hands.clear()
    connection = agent.connect()
    connection.send_request("POST", "/pay", {"Content-Type": "application/json"}, "{}")
    wait_until(lambda: origin.connections, "the gateway is connecting")
    return connection


def test_request_that_has_not_left_yet_is_stopped(gateway, agent, origin):
    gateway.serve(grant("POST", credential="key", body={"type": "json"}))
    connection = start_post_that_waits_to_connect(agent, origin)
    gateway.run("secret", "rm", "key")
    origin.may_shake_hands.set()
    assert_refused(connection.read_reply(), "credential_unknown")
    assert origin.requests == []


def test_request_that_has_not_left_yet_is_recorded_under_the_new_policy(gateway, agent, origin):
    gateway.serve(grant("POST", name="old", credential="key", body="any"))
    connection = start_post_that_waits_to_connect(agent, origin)
    gateway.reload(grant("POST", name="new", credential="key", body={"type": "json"}))
    origin.may_shake_hands.set()
    assert_ok(connection.read_reply())
    assert_has(gateway.record(grant="old"), outcome="aborted", sent="no")
    assert_has(gateway.record(grant="new"), outcome="ok", sent="yes")


def test_request_that_has_not_left_yet_gets_the_new_secret(gateway, agent, origin):
    gateway.serve(grant("POST", credential="key", body={"type": "json"}))
    connection = start_post_that_waits_to_connect(agent, origin)
    new = gateway.set_secret("key")
    origin.may_shake_hands.set()
    assert_ok(connection.read_reply())
    assert origin.last.headers.get("Authorization") == f"Bearer {new}"


def test_request_is_not_resent_once_its_grant_is_gone(gateway, agent, origin):
    gateway.serve(grant(credential="key"))
    revoked = threading.Event()

    @origin.route("/poll")
    def hang_up(request):
        if revoked.is_set():
            return response(200, "resent")
        revoked.wait(PATIENCE_SECONDS)
        request.wire.close()

    connection = agent.connect()
    connection.get("/warm")
    connection.send_request("GET", "/poll")
    wait_until(lambda: len(origin.requests) == 2, "the origin has it")
    gateway.reload(grant(path="/warm", credential="key"))
    revoked.set()
    assert connection.read_reply().code == "no_grant"
    assert origin.targets == ["/warm", "/poll"]


def test_streamed_upload_survives_a_reload_that_still_allows_it(gateway, agent, origin):
    gateway.serve(grant("GET POST"), grant("POST", "/upload", body="any"))
    connection = agent.connect()
    connection.send(head("POST /upload HTTP/1.1", {"Transfer-Encoding": "chunked"}) + chunk("one"))
    wait_until(lambda: origin.requests, "the origin has the head")
    gateway.run("reload")
    connection.send(chunk("two") + LAST_CHUNK)
    assert_ok(connection.read_reply())
    assert origin.last.body == b"onetwo"


def test_dry_run_knows_that_the_secret_is_gone(gateway, agent):
    gateway.serve(grant(credential="key"))
    gateway.run("secret", "rm", "key")
    dry = gateway.json("test", "GET", "https://api.example.test/", "--resolve", network.ORIGIN,
                       status=1)
    assert dry["code"] == agent.get("/").code == "credential_unknown"
