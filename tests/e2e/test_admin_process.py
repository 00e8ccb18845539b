"""The admin process beside the traffic: confined, replaceable, and no single point of failure.

What it decides is tested in office_test.c.
"""

import os
import signal
import socket
import ssl

import pytest

from checks import assert_has, assert_ok, assert_refused
from lab.api import ADDRESS, PORT, Api
from lab.gateway import is_alive, process_status
from lab.policy import grant
from lab.waiting import wait_until

NO_SECRETS = {"stage": "egress", "verdict": "deny",
              "args_match": {"clauses": [{"path": "$.path", "op": "eq", "value": "/secret"}]}}
CONSOLE = "console.example.test"


def paths_in_feed(gateway):
    return [event["path"] for event in gateway.lines("events") if event["kind"] == "request"]


def damage(path):
    path.write_bytes(b"damaged " * 1024)


def damage_store(gateway):
    for path in (gateway.folder / "store").glob("state.db*"):
        damage(path)


def test_it_is_confined_and_plain_traffic_does_without_it(gateway, agent):
    gateway.serve(grant("GET"), grant("POST", approval="per_call"))
    admin, [worker] = gateway.admin(), gateway.workers()
    status, workers = process_status(admin), process_status(worker)
    for field in "Uid", "Gid", "CapEff", "NoNewPrivs", "Seccomp_filters":
        assert status[field] == workers[field]
    assert "0" not in status["Uid"].split() and status["Seccomp"] == "2"

    held = agent.connect()
    held.send_request("POST", "/held")
    [approval] = wait_until(lambda: gateway.lines("approvals", "list"), "it is held")
    os.kill(admin, signal.SIGSTOP)
    assert_ok(agent.get("/meanwhile"))
    gateway.kill_admin()
    gateway.run("approvals", "approve", approval["id"])
    assert_ok(held.read_reply("POST"))
    assert Api(gateway).request("GET", "/healthz").status == 200

    assert_ok(agent.get("/last"))
    admin = gateway.admin()
    gateway.stop()
    assert not is_alive(admin)
    assert paths_in_feed(gateway)[-2:] == ["/held", "/last"]


def test_rules_and_restraints_hold_without_the_store(gateway, agent, other_agent):
    def assert_in_force():
        assert_ok(agent.get("/"))
        assert_refused(agent.get("/secret"), "rule_denied")
        assert other_agent.get("/").status == 403

    gateway.serve(grant("GET"), grant("POST", approval="per_call"))
    policy = (gateway.folder / "policy.yaml").read_text()
    gateway.write_policy_text("half an edit: [")
    Api(gateway).post("firewall/rules", NO_SECRETS)
    gateway.run("session", "quarantine", "standing-tap2")
    assert_in_force()
    gateway.write_policy_text(policy)
    version = gateway.json("status")["policy_version"]
    assert gateway.json("check")["policy_version"] == version
    gateway.kill()

    damage_store(gateway)
    gateway.start()
    assert_in_force()
    assert_refused(agent.request("POST", "/"), "admin_unavailable", 503)
    assert "state.db" in Api(gateway).get("approvals", 503)["message"]
    assert Api(gateway).request("GET", "/healthz").status == 503
    assert Api(gateway).request("GET", "/").status == 200
    assert "state.db" in gateway.json("status")["admin"]["store_error"]
    assert "the store does not work" in gateway.run("doctor", status=1).stdout
    gateway.run("reload")
    assert gateway.stderr.count("the store does not work") == 1

    (gateway.folder / "store").rename(gateway.host.folder / "old-store")
    gateway.run("reload")
    status = gateway.json("status")
    assert (status["admin"]["store_error"], status["policy_version"]) == (None, version)
    assert_in_force()
    gateway.stop()

    damage(gateway.folder / "rules.kept")
    assert "rules.kept is damaged" in gateway.run("check", status=1).stderr
    gateway.start()
    assert_in_force()
    gateway.run("check")
    gateway.stop()

    damage(gateway.folder / "sessions.kept")
    damage_store(gateway)
    assert "sessions.kept is damaged" in gateway.run("serve", status=1).stderr


def test_a_full_disk_sends_nothing_unapproved_and_loses_nothing(gateway, agent, origin):
    def hold(body):
        connection = agent.connect()
        connection.send_request("POST", "/pay", {}, body)
        return connection

    store = gateway.folder / "store"
    store.mkdir(mode=0o700)
    gateway.host.mount_disk(store, "4m")
    gateway.serve(grant("GET"), grant("POST", body="any", approval="per_call"))
    api = Api(gateway)
    held = hold("small")
    [pending] = wait_until(lambda: api.get("approvals"), "an approval is asked")
    assert_refused(hold("x" * 5_000_000).read_reply(), "admin_unavailable", 503)
    assert "too full" in gateway.json("status")["admin"]["store_error"]

    with pytest.raises(OSError):
        gateway.host.call((store / "filler").write_bytes, bytes(5_000_000))
    approve = f"approvals/{pending['id']}/approve"
    assert "disk is full" in api.post(approve, status=503)["message"]
    assert_refused(hold("another").read_reply(), "admin_unavailable", 503)
    assert_ok(agent.get("/plain"))
    assert origin.targets == ["/plain"]

    gateway.host.call((store / "filler").unlink)
    api.post(approve)
    assert_ok(held.read_reply())


def test_the_console_has_a_port_and_a_certificate_of_its_own(gateway, agent):
    with gateway.host.socket(ADDRESS) as squatter:
        squatter.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        squatter.bind((ADDRESS, PORT))
        squatter.listen()
        gateway.serve(grant(origin="https://*.example.test"))
        assert_has(gateway.json("status")["admin"], console=None, ready=True)
        assert "serving without it" in gateway.stderr
        gateway.stop()
        gateway.configure(admin={"listen": ADDRESS, "tls": "auto", "hosts": CONSOLE})
        assert "cannot listen for the console" in gateway.run("serve", status=1).stderr

    gateway.start()
    assert gateway.json("status")["admin"]["console"] == f"https://{CONSOLE}:{PORT}"
    for host in CONSOLE, None:
        Api(gateway, tls=agent.new_tls_context(), host=host).get("firewall/rules")
    assert_ok(agent.get("/"))
    with pytest.raises((ssl.SSLError, ConnectionError)):
        agent.get("/", origin=f"https://{CONSOLE}")
    assert f"{CONSOLE} is the console's name" in gateway.stderr

    old = Api(gateway, tls=agent.new_tls_context())
    (gateway.folder / "admin.token").write_text("another-" * 8)
    gateway.run("reload")
    old.get("firewall/rules", 401)

    gateway.configure(admin={"tls": {"certificate": "ca.pem", "key": "admin.token"}})
    for command in "check", "reload":
        assert "admin.tls" in gateway.run(command, status=1).stderr
