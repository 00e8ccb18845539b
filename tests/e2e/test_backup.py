"""`lockgate backup` and `lockgate restore`."""

import itertools
import os
import pty
import secrets
import shutil

import pytest

from checks import assert_ok
from lab.gateway import BINARY
from lab.load import Load
from lab.policy import grant

PASSPHRASE = "correct horse battery"


def contents(folder):
    """All but the log, which records the backup and the restore, and the store's own files."""
    return {str(path.relative_to(folder)): (path.stat().st_mode, path.is_dir() or path.read_bytes())
            for path in folder.rglob("*")
            if path.parent.name not in ("audit", "store")
            and path.suffix not in (".sock", ".lock")}


@pytest.fixture
def saved(gateway):
    gateway.run("backup", "saved", input=PASSPHRASE)
    return gateway.host.folder / "saved"


def test_backup_under_load_restores_a_working_gateway(gateway, agent, origin):
    (gateway.folder / "notes/empty").mkdir(parents=True)
    (gateway.folder / "notes/large").write_bytes(os.urandom(200_000))
    (gateway.folder / "notes/large").chmod(0o640)
    (gateway.host.folder / "passphrase").write_text(f"\ufeff{PASSPHRASE}\r\n")
    gateway.configure(workers=2, audit={"rotate_bytes": 4096, "checkpoint_seconds": 1})
    gateway.serve(grant(credential="api"))
    with Load(agent, clients=2) as load:
        load.wait_for_more(30)
        answered = len(load.replies)
        gateway.run("backup", "state/saved", "--passphrase-file", "passphrase")
    gateway.stop()
    saved = (gateway.folder / "saved").rename(gateway.host.folder / "saved")
    assert b"BEGIN" not in saved.read_bytes() and saved.stat().st_mode & 0o077 == 0

    before = contents(gateway.folder)
    shutil.rmtree(gateway.folder)
    gateway.run("restore", "saved", input=f"{PASSPHRASE}\n")
    assert contents(gateway.folder) == before
    gateway.run("audit", "verify")
    assert len(gateway.records()) >= answered
    assert {"backup", "restore"} <= {record["method"] for record in gateway.log()}
    gateway.start()
    assert_ok(agent.get("/"))
    assert origin.last.headers.get("Authorization") == f"Bearer {gateway.secrets['api']}"


def test_sealed_folder_restores_onto_another_machines_disk(gateway):
    host_key = gateway.host.folder / "host.key"
    gateway.host.replace_file("/etc/machine-id", f"{secrets.token_hex(16)}\n")
    gateway.host.environment["SYSTEMD_CREDENTIAL_SECRET"] = str(host_key)
    gateway.run("init", "--seal")
    gateway.set_secret("api")
    gateway.run("backup", "saved", input=PASSPHRASE)
    host_key.unlink()

    gateway.host.mount_disk(gateway.folder, "1m")
    gateway.host.run("mkdir", "state/lost+found")
    gateway.run("restore", "saved", input=PASSPHRASE)
    assert [entry["name"] for entry in gateway.json("secret", "list")] == ["api"]


def test_nothing_is_overwritten(gateway, saved):
    before = saved.read_bytes(), contents(gateway.folder)
    assert "exists" in gateway.run("backup", "saved", input=PASSPHRASE, status=1).stderr
    assert "overwrites" in gateway.run("restore", "saved", input=PASSPHRASE, status=1).stderr
    assert "8 to" in gateway.run("backup", "weak", input="short", status=1).stderr
    assert (saved.read_bytes(), contents(gateway.folder)) == before


def test_bad_backups_are_explained_and_leave_nothing(gateway, saved):
    whole = saved.read_bytes()
    for data, passphrase, words in [
            (whole, "another passphrase", "not the passphrase"),
            (whole[:-22], PASSPHRASE, "cut short"),  # exactly its last message
            (whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:], PASSPHRASE, "damaged"),
            (whole + b"\n", PASSPHRASE, "damaged"),
            (whole[:11] + b"\2" + whole[12:], PASSPHRASE, "newer Lockgate"),
            (b"just some text\n", PASSPHRASE, "not a Lockgate backup")]:
        saved.write_bytes(data)
        result = gateway.run("restore", "saved", "--dir", "new", input=passphrase, status=1)
        assert words in result.stderr and not (gateway.host.folder / "new").exists()


@pytest.mark.parametrize("count", [1, 5])
def test_interrupted_restore_is_no_state_folder_until_repeated(gateway, saved, count):
    gateway.host.run("strace", "-o", "/dev/null", "-e", f"inject=/^rename:signal=KILL:when={count}",
                     BINARY, "restore", "saved", "--dir", "new", input=PASSPHRASE, status=-9)
    gateway.run("check", "--dir", "new", status=1)
    if count > 1:
        assert "interrupted" in gateway.run("init", "--dir", "new", status=1).stderr
    gateway.run("restore", "saved", "--dir", "new", input=PASSPHRASE)
    assert contents(gateway.host.folder / "new") == contents(gateway.folder)


@pytest.mark.parametrize("again, status", [(PASSPHRASE, 0), ("a slip of the hand", 1)])
def test_typed_passphrase_is_asked_twice_and_not_shown(gateway, again, status):
    terminal, far = pty.openpty()
    process = gateway.host.start(BINARY, "backup", "saved", stdin=far, stdout=far, stderr=far)
    os.close(far)
    seen = b""
    for count, line in zip(itertools.count(1), (PASSPHRASE, again)):
        while seen.count(b"(not shown)") < count:
            seen += os.read(terminal, 999)
        os.write(terminal, f"{line}\n".encode())
    assert process.wait() == status and b"horse" not in seen
    assert (gateway.host.folder / "saved").exists() == (status == 0)
    os.close(terminal)
