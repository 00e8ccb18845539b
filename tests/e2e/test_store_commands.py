"""`lockgate session`, `events`, `approvals` and `user`, and the store in a backup."""

import contextlib
import json
import os
import pathlib
import pty
import select
import shutil
import sqlite3
import subprocess

from lab.gateway import BINARY
from lab.policy import grant
from lab.waiting import PATIENCE_SECONDS

FORMAT_1 = pathlib.Path(__file__).parents[1] / "unit/gateway/store/format_1"
SPENT, HOSTILE, PLAIN = "6b97bac71ebf", "2f072868d47b", "02f7887045d9"  # its approvals


def lines(gateway, *words):
    return [json.loads(line) for line in gateway.run(*words, "--json").stdout.splitlines()]


def changes(gateway):
    return {record["method"]: record["summary"] for record in gateway.log()
            if record["kind"] == "admin"}


def plant_approvals(gateway):
    (gateway.folder / "store").mkdir(mode=0o700)
    with contextlib.closing(sqlite3.connect(gateway.folder / "store/state.db")) as database:
        database.executescript((FORMAT_1 / "state.sql").read_text())


def read_until(descriptor, words):
    seen = b""
    while words not in seen:
        assert select.select([descriptor], [], [], PATIENCE_SECONDS)[0], seen
        seen += os.read(descriptor, 1)
    return seen


def test_sessions_and_their_events(gateway):
    gateway.write_policy(grant(), agents={"builder": {"interface": "tap1"}})
    opened = gateway.run("session", "open", "--label", "up\x1b[2Jgrade").stdout.strip()
    follower = gateway.host.start(BINARY, "events", "-f", "--kind", "session",
                                  stdout=subprocess.PIPE)
    read_until(follower.stdout.fileno(), f"opened {opened}".encode())
    gateway.run("session", "quarantine", "--agent", "builder", "--reason", "reads too much")
    read_until(follower.stdout.fileno(), b'reason="reads too much"')
    follower.stdout.close()
    follower.wait(PATIENCE_SECONDS)

    assert [(each["id"], each["restraint"]) for each in lines(gateway, "session", "list")] == [
        (opened, "quarantine"), ("standing-builder", None)]
    assert "up⟨ESC⟩[2Jgrade" in gateway.run("session", "list").stdout
    assert "only builder" in gateway.run("session", "end", "standing-bilder", status=1).stderr
    gateway.run("session", "end", status=2)
    gateway.write_policy_text("not: [a policy")
    gateway.run("session", "release", opened)
    gateway.run("session", "end", opened)
    assert "has ended" in gateway.run("session", "end", opened, status=1).stderr
    assert changes(gateway)["session end"].startswith(f"{opened} of builder, by unix:")

    events = lines(gateway, "events", "--session", opened)
    assert [each["summary"].split()[0] for each in events] == [
        "opened", "quarantined", "released", "ended"]
    assert lines(gateway, "events", "-n", 3, "--after", events[1]["cursor"]) == events[2:]
    assert lines(gateway, "events", "-n", 1, "--text", "TOO MUCH") == events[1:2]
    assert "--since: takes a time" in gateway.run("events", "--since", "lately", status=2).stderr


def test_users(gateway):
    token = gateway.run("user", "add", "on-call", "--role", "approver").stdout.strip()
    assert len(token) > 64
    assert "already" in gateway.run("user", "add", "admin", "--role", "member", status=1).stderr
    gateway.run("user", "add", "two words", "--role", "member", status=2)
    gateway.run("user", "add", "reader", status=2)
    gateway.run("user", "rm", "admin")
    (gateway.folder / "admin.token").unlink()
    gateway.run("init")
    assert [(user["name"], user["role"]) for user in lines(gateway, "user", "list")] == [
        ("on-call", "approver")]
    assert changes(gateway)["user add"].startswith("on-call as approver, by unix:")
    assert gateway.output.count(token) == 1


def test_approvals_are_listed_shown_and_decided(gateway):
    plant_approvals(gateway)
    assert [each["id"] for each in lines(gateway, "approvals", "list")] == [HOSTILE, PLAIN]
    shown = gateway.run("approvals", "show", HOSTILE).stdout
    assert shown.startswith("With Billing (account acme), tap1 wants, under billing.update, to")
    assert '~ $.note = "\\u001B[2J⟨U+202E⟩"\n      was "first"' in shown
    gateway.run("approvals", "deny", HOSTILE)
    assert "denied already" in gateway.run("approvals", "approve", HOSTILE, status=1).stderr
    assert gateway.json("approvals", "approve", PLAIN)["state"] == "approved"
    assert gateway.json("approvals", "show", PLAIN)["body"]["format"] == "gone"
    assert lines(gateway, "approvals", "list") == []
    assert [each["id"] for each in lines(gateway, "approvals", "list", "--all")] == [
        PLAIN, HOSTILE, SPENT]
    assert changes(gateway)["approvals deny"].startswith(f"{HOSTILE} of tap1, action ")


def test_watch_ignores_what_was_typed_ahead(gateway):
    plant_approvals(gateway)
    terminal, far = pty.openpty()
    os.write(terminal, b"y\ny")
    watch = gateway.host.start(BINARY, "approvals", "watch", stdin=far, stdout=far, stderr=far)
    os.close(far)
    read_until(terminal, f"Approve {HOSTILE}?".encode())
    os.write(terminal, b"n\ny\n")
    assert b"Denied: With Billing" in read_until(terminal, f"Approve {PLAIN}?".encode())
    gateway.run("approvals", "deny", PLAIN)
    read_until(terminal, b"Too late: it is denied")
    os.write(terminal, b"\x04")
    assert watch.wait(PATIENCE_SECONDS) == 0
    os.close(terminal)


def test_backup_has_the_store_as_committed(gateway):
    gateway.run("user", "add", "on-call", "--role", "approver")
    with contextlib.closing(sqlite3.connect(gateway.folder / "store/state.db")) as writer:
        writer.execute("UPDATE users SET name = 'only-in-the-wal' WHERE name = 'on-call'")
        writer.commit()
        writer.execute("DELETE FROM users")
        gateway.run("backup", "saved", input="correct horse battery")
    shutil.rmtree(gateway.folder)
    gateway.run("restore", "saved", input="correct horse battery")
    assert {path.name: path.stat().st_mode & 0o777 for path in gateway.folder.glob("store/*")} == {
        "state.db": 0o600, "events.db": 0o600}
    assert [user["name"] for user in lines(gateway, "user", "list")] == ["admin", "only-in-the-wal"]
    assert [event["summary"] for event in lines(gateway, "events")] == [
        "user add on-call as approver"]
