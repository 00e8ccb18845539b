"""The admin process beside the traffic: confined, replaceable, and no single point of failure."""

import json
import os
import signal

from checks import assert_ok
from lab.gateway import is_alive, process_status
from lab.policy import grant
from lab.waiting import wait_until


def events(gateway, kind):
    lines = gateway.run("events", "--json").stdout.splitlines()
    return [event for event in map(json.loads, lines) if event["kind"] == kind]


def test_it_is_confined_and_plain_traffic_does_without_it(gateway, agent):
    gateway.serve(grant())
    admin, [worker] = gateway.admin(), gateway.workers()
    status = process_status(admin)
    assert status["Uid"] == process_status(worker)["Uid"] and status["Uid"].split()[0] != "0"
    assert int(status["CapEff"], 16) == 0
    assert status["Seccomp_filters"] == process_status(worker)["Seccomp_filters"]
    assert gateway.json("status")["admin"]["console"] == "http://127.0.0.1:15080"

    os.kill(admin, signal.SIGSTOP)
    assert_ok(agent.get("/"))
    gateway.kill_admin()
    assert_ok(agent.get("/"))
    admin = gateway.admin()
    gateway.stop()
    assert not is_alive(admin)
