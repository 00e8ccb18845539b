"""`lockgate run`, on the gateway's host, as a user without privileges unless a test says root."""

import ctypes
import fcntl
import os
import re
import select
import signal
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from checks import assert_ok
from lab import network
from lab.gateway import BINARY, is_alive
from lab.policy import API, grant
from lab.waiting import PATIENCE_SECONDS, wait_until

USER = 4242
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"text": True}
KEY = {"api": {"env": "API_KEY"}}
# For each line of input, prints the status of a request.
ASK_ON_DEMAND = f"while read _; do curl -so /dev/null -w '%{{http_code}}\\n' {API}/; done"
# Runs a command as on a kernel without Landlock: landlock_create_ruleset fails with ENOSYS.
WITHOUT_LANDLOCK = """if True:
    import ctypes, errno, os, sys
    ALLOW, FAIL = 0x7fff0000, 0x50000
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    assert seccomp.seccomp_rule_add(rules, FAIL | errno.ENOSYS, 444, 0) == 0
    assert seccomp.seccomp_load(rules) == 0
    os.execvp(sys.argv[1], sys.argv[1:])"""
PRINT_REACHABLE = """if True:
    import socket, sys
    print(*(path for path in sys.argv[1:] if not socket.socket(socket.AF_UNIX).connect_ex(path)))"""


class User:
    """Owns the state folder, in the usual place in a home of their own."""

    def __init__(self, gateway, uid):
        self.gateway, self.host, self.uid = gateway, gateway.host, uid
        self.home = self.host.folder / "home"
        self.program = self.host.folder / "lockgate"  # the build folder may be closed to them
        self.prefix = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups",
                       "--pdeathsig=keep"]
        self.program.touch()
        self.host.run("mount", "--bind", BINARY, self.program)
        (self.home / ".local/state").mkdir(parents=True)
        gateway.folder = gateway.folder.rename(self.home / ".local/state/lockgate")
        self.host.environment |= {"HOME": str(self.home), "LOCKGATE_DIR": str(gateway.folder)}
        self.host.run("chown", "-R", f"{uid}:{uid}", self.home)
        gateway.command = [*self.prefix, self.program]

    def run(self, *command, options=(), **keys):
        return self.gateway.run("run", *options, "--", *command, **{"cwd": self.home} | keys)

    def shell(self, script, **keys):
        return self.run("sh", "-c", script, **keys).stdout

    def python(self, script, *arguments, **keys):
        return self.run("python3", "-c", script, *arguments, **keys).stdout

    def start(self, script):
        """Returns once the script is running."""
        process = self.host.start(*self.gateway.command, "run", "--", "sh", "-c",
                                  script.replace("READY", "echo ready"), cwd=self.home, **PIPES)
        assert read_line(process) == "ready"
        return process

    def listen(self, path):
        """A Unix socket of the user's, bound in another network namespace than the gateway's."""
        path.parent.mkdir(exist_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        listener.listen()
        os.chown(path, self.uid, self.uid)
        return listener

    def mount_again(self, folder, name):
        mirror = self.host.folder / name
        mirror.mkdir()
        self.host.run("mount", "--bind", folder, mirror)
        return mirror

    def assert_cut_off(self, *paths):
        """These sockets answer outside the sandbox, and not inside."""
        outside = self.host.run(*self.prefix, "python3", "-c", PRINT_REACHABLE, *paths)
        assert outside.stdout.split() == [str(path) for path in paths]
        assert self.python(PRINT_REACHABLE, *paths) == "\n"


def read_line(process):
    assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]
    return process.stdout.readline().strip()


def ask(process):
    print(file=process.stdin, flush=True)
    return read_line(process)


def finish(process):
    _, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert "Sanitizer" not in errors and "runtime error" not in errors, errors
    return errors


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def keeper_of(process):
    return next(pid for pid in children(process.pid) if os.getsid(pid) == pid)


@pytest.fixture
def user(gateway):
    user = User(gateway, USER)
    gateway.write_policy(grant(credential="api"), credentials=KEY)
    yield user
    gateway.run("audit", "verify")


@pytest.fixture(params=["this kernel", "no Landlock"])
def landlock_version(request, user, gateway):
    if request.param == "this kernel":
        return ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1)
    gateway.command = ["python3", "-c", WITHOUT_LANDLOCK, *gateway.command]
    return 0


def test_a_request_gets_the_secret_and_the_command_only_its_placeholder(user, gateway, origin):
    result = user.run("sh", "-c", f"echo $API_KEY; curl -sS --oauth2-bearer $API_KEY {API}/a")
    assert (result.stdout, result.stderr) == ("lockgate-api\nok", "")
    assert origin.last.headers.get("Authorization") == f"Bearer {gateway.secrets['api']}"
    assert gateway.record(path="/a", agent="run", outcome="ok")
    assert gateway.json("audit", "verify")["records_past_checkpoint"] == 0


def test_root_is_confined_too(gateway, origin):
    root = User(gateway, 0)
    gateway.write_policy(grant(credential="api"))
    assert root.shell(f"""id -u; curl -sS {API}/; echo; grep CapEff /proc/self/status
        ls -A {gateway.folder}; umount {gateway.folder} || echo stays
        iptables -t nat -F || echo stays
        find /etc /usr/bin /proc/sys/kernel/core_pattern -maxdepth 0 -writable
        find /dev -type b""").split() == ["0", "ok", "CapEff:", "0" * 16, "stays", "stays"]
    assert origin.last.headers.get("Authorization") == f"Bearer {gateway.secrets['api']}"


def test_all_tcp_and_dns_reach_the_gateway(user, dns, origin):
    assert user.shell(f"""curl -4sS {API}/; curl -6sS {API}/
        curl -sS --resolve 'api.example.test:443:[{network.ORIGIN_6}]' {API}/""") == "okokok"
    assert user.shell("curl -s -w '%{http_code} ' -o /dev/null -o /dev/null "
                      f"http://{network.ORIGIN}/ http://secret.test:8080/") == "403 403 "
    assert len(origin.requests) == 3
    answers = user.python("""if True:
        import dnslib, sys
        for server in sys.argv[1:]:
            for tcp in False, True:
                query = dnslib.DNSRecord.question("api.example.test")
                reply = query.send(server, tcp=tcp, ipv6=":" in server, timeout=10)
                print(dnslib.DNSRecord.parse(reply).a.rdata)
        """, "127.0.0.53", "127.0.0.1", "::1", network.REFUSING, network.ORIGIN_6)
    assert answers.split() == [network.ORIGIN] * 10
    assert dns.names == {"api.example.test"}


def test_its_loopback_is_its_own_and_other_udp_fails_at_once(user):
    with user.host.socket("127.0.0.1") as outside:
        outside.bind(("127.0.0.1", 8000))
        outside.listen()
        assert user.python("""if True:
            import socket, sys
            print(socket.socket().connect_ex(("127.0.0.1", 8000)) != 0)
            for own, far in ("127.0.0.1", sys.argv[1]), ("::1", sys.argv[2]):
                family = socket.AF_INET6 if ":" in own else socket.AF_INET
                server = socket.create_server((own, 15001), family=family)
                socket.create_connection((own, 15001)).send(b"tcp")
                udp = socket.socket(family, socket.SOCK_DGRAM)
                udp.bind(("", 5000))
                udp.sendto(b"udp", (own, 5000))
                print(server.accept()[0].recv(9).decode(), udp.recv(9).decode())
                try:
                    udp.sendto(b"quic", (far, 443))
                except PermissionError:
                    print("refused")
            """, network.ORIGIN, network.ORIGIN_6) == "True\n" + "tcp udp\nrefused\n" * 2


def test_it_has_no_say_over_its_namespaces(user):
    assert user.shell("""id -u; grep CapEff /proc/self/status
        iptables -t nat -F || echo no; ip link set lo down || echo no; unshare -U true || echo no
        """).split() == [str(USER), "CapEff:", "0" * 16, "no", "no", "no"]


def test_calls_that_lead_around_the_namespaces_fail(user):
    assert user.python("""if True:
        import ctypes, errno, socket
        libc = ctypes.CDLL(None, use_errno=True)
        number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
        for name, first in (b"socket", socket.AF_VSOCK), (b"io_uring_setup", 0), (b"keyctl", 0):
            libc.syscall(number(name), first, 1, 0)
            print(errno.errorcode[ctypes.get_errno()])
        """).split() == ["EAFNOSUPPORT", "ENOSYS", "ENOSYS"]


def test_refusals_are_grouped_counted_and_printable(user):
    errors = user.run("sh", "-c", f"""curl -s -XDELETE {API}/x {API}/x {API}/x {API}/y
        curl -s --request-target "$(printf '/\\303\\244')" http://other.test/
        curl -s 'http://many.test/[1-25]'""").stderr
    lines = [line.removeprefix("lockgate:").strip() for line in errors.splitlines()]
    assert lines[:2] == ["refused 30 requests:", f"3 x no_grant DELETE {API}:443/x"]
    assert "DELETE" in lines[2]
    assert lines[3] == f"1 x no_grant DELETE {API}:443/y"
    assert lines[-1] == "8 more: see `lockgate audit read`"
    assert errors.isascii()


def test_the_environment_holds_no_secret_and_no_proxy(user, gateway):
    gateway.write_policy(grant(credential="api", agents="a"), grant(credential="other", agents="b"),
                         agents={"a": {}, "b": {}},
                         credentials=KEY | {"other": {"env": "OTHER_KEY"}})
    unused = gateway.set_secret("unused")
    gone = {"OTHER_KEY": "real", "COPY": gateway.secrets["api"], "URL": f"x://me:{unused}@db.test",
            "https_proxy": "http://proxy.test", "ALL_PROXY": "x", "SSH_AUTH_SOCK": "/nowhere"}
    output = user.shell("env; cat /proc/*/environ; true", options=["--agent", "a"],
                        environment=gone | {"API_KEY": "real", "EDITOR": "ed"})
    assert "API_KEY=lockgate-api\n" in output and "EDITOR=ed\n" in output
    assert "=real" not in output and not [name for name in gone if f"{name}=" in output]


def test_clients_trust_the_ca_with_or_without_the_variables(user, gateway):
    fetch = f"import urllib.request as r; print(r.urlopen('{API}/').read().decode(), end='')"
    assert user.shell(f"""python3 -c "{fetch}"; env -i curl -sS {API}/""") == "okok"
    ca = (gateway.folder / "ca.pem").read_text()
    assert user.shell("cat $NODE_EXTRA_CA_CERTS") == ca
    bundle = user.shell("cat $SSL_CERT_FILE")
    assert ca in bundle and Path("/etc/ssl/certs/ca-certificates.crt").read_text() in bundle


def test_java_finds_the_ca_in_its_own_store(user, gateway):
    store = user.home / "jdk/lib/security/cacerts"
    store.parent.mkdir(parents=True)
    store.touch()
    assert user.python("""if True:
        import hashlib, ssl, sys
        store = open(sys.argv[1], "rb").read()
        key = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"
        print(store[:8].hex(), hashlib.sha1(key + store[:-20]).digest() == store[-20:],
              ssl.PEM_cert_to_DER_cert(sys.argv[2]) in store)
        """, store, (gateway.folder / "ca.pem").read_text(),
        environment={"JAVA_HOME": str(user.home / "jdk")}) == "feedfeed00000002 True True\n"


def test_the_agent_is_named_or_the_only_one(user, gateway):
    def who(*options, status=0):
        result = user.run("curl", "-s", f"{API}/", options=options, status=status)
        return result.stderr if status else gateway.records(outcome="ok")[-1]["agent"]

    gateway.write_policy(grant(agents="run"))
    assert who() == "run"
    gateway.run("test", "GET", f"{API}/", "--agent", "run", "--resolve", network.ORIGIN)
    assert "no agent `x`; define it" in who("--agent", "x", status=2)
    gateway.write_policy(grant(), agents={"solo": {}})
    assert who() == "solo"
    gateway.write_policy(grant(), agents={"a": {}, "b": {"interface": "tap1"}})
    assert who("--agent", "b") == "b"
    assert "several agents (a, b); name one with --agent" in who(status=2)
    assert "no agent `run`; the policy has a, b" in who("--agent", "run", status=2)


def test_the_state_folder_cannot_be_read_changed_or_moved(user, gateway):
    state, mirror = gateway.folder, user.mount_again(user.home, "a mirror")
    policy = user.home / "project/policy.yaml"
    policy.parent.mkdir()
    (state / "policy.yaml").rename(policy)
    (state / "policy.yaml").symlink_to(policy)
    (state / "ca.key").rename(user.home / "ca.key")
    (state / "ca.key").symlink_to(user.home / "ca.key")
    user.host.run("chown", "-R", f"{USER}:{USER}", user.home)
    attempts = [
        f"cat {state}/vault.key", f"cat '{mirror}/.local/state/lockgate/vault.key'",
        f"cat /proc/*/root{state}/vault.key", "cat ca.key", f"touch {state}/new",
        f"mv {state} {state}.old", "mv .local/state .local/old", "mv .local old",
        f"mv '{mirror}/.local' '{mirror}/old'", f"echo >> {policy}", f"rm {policy}",
        "mv project old", f"{user.program} reload --dir {state}"]
    script = "".join(f'({attempt}) >/dev/null && echo "{attempt}"\n' for attempt in attempts)
    assert user.shell(f"{script}true") == ""
    assert user.shell("ls -A; ls ..; ls -A /proc/1/cwd/; true", cwd=state / "audit") == "lockgate\n"


@pytest.mark.parametrize("place", ["/run", "/dev/shm"])
def test_working_or_living_in_the_state_folder_does_not_bring_it_back(user, gateway, place):
    state = f"{place}/state"
    user.run("true")
    user.host.run("sh", "-c", "rm /dev/shm && mkdir /dev/shm")  # in the lab it is a link
    user.host.mount_disk(place, "8m")
    user.host.run("sh", "-c", f"chmod 755 {place}; cp -a {gateway.folder} {state}")
    for start, home, shown in [(f"{state}/audit", user.home, state), (state, user.home, state),
                               (user.home, f"{state}/audit", user.home)]:
        result = user.host.run(
            "env", "-C", start, *gateway.command, "run", "sh", "-c",
            f"pwd; find {state} -mindepth 1; rm -r {state}/audit/* && echo removed; true",
            environment={"LOCKGATE_DIR": state, "HOME": str(home)})
        assert result.stdout == f"{shown}\n"


def test_an_inherited_folder_is_closed_but_a_pipe_is_not(user, gateway):
    script = (f"exec 7< {gateway.folder} 8< <(echo piped); "
              f"{user.program} run sh -c 'cat /dev/fd/7/vault.key; cat <&8'")
    assert user.host.run(*user.prefix, "bash", "-c", script).stdout == "piped\n"


def test_home_and_working_directory_are_usable(user):
    work = user.home / "work"
    work.mkdir()
    os.chown(work, USER, USER)
    script = "pwd; echo 1 > a; ln a ~/.local/b; mkdir ~/c; echo 2 > /dev/shm/d"
    assert user.shell(script, cwd=work) == f"{work}\n"
    assert (user.home / ".local/b").read_text() == "1\n" and (user.home / "c").is_dir()


def test_what_lies_in_run_and_is_needed_stays(user):
    user.host.mount_disk("/run", "1m")
    user.host.run("sh", "-c", f"chmod 755 /run; install -d -o {USER} /run/media/disk /run/user/own")
    assert user.shell("echo kept > file; echo own > $XDG_RUNTIME_DIR/file", cwd="/run/media/disk",
                      environment={"XDG_RUNTIME_DIR": "/run/user/own"}) == ""
    assert user.host.run("find", "/run", "-name", "file").stdout == "/run/media/disk/file\n"


def test_the_gateway_cannot_be_seen_or_signalled(user):
    (user.home / "proc").mkdir()
    user.host.run("mount", "-t", "proc", "proc", user.home / "proc")
    assert user.shell("cat /proc/[0-9]*/comm; ls proc").split() == ["init", "sh"]
    # `lockgate run` would die of this signal, if it were in the command's group.
    assert user.shell(f"""trap '' VTALRM; kill -VTALRM 0; kill -9 1
        cat /proc/1/environ || echo closed; curl -sS {API}/""").split() == ["closed", "ok"]


def test_the_hosts_unix_sockets_are_hidden(user, landlock_version):
    named, listed = user.home / "agent/socket", user.home / "listed.sock"
    user.host.mount_disk("/run", "1m")
    user.host.run("sh", "-c", "chmod 755 /run; touch /run/docker.sock")
    with user.listen(named), user.listen(user.home / ".ssh/master"), \
            user.host.call(socket.socket, socket.AF_UNIX) as bound:
        bound.bind(str(listed))
        listed.chmod(0o777)
        assert user.shell("find . -exec test -S {} ';' -print; ls /run",
                          environment={"SSH_AUTH_SOCK": str(named)}) == "lockgate-sandbox\n"


def test_a_socket_is_hidden_at_a_second_mount(user, landlock_version):
    with user.listen(user.home / ".ssh/agent"):
        user.assert_cut_off(user.home / ".ssh/agent",
                            user.mount_again(user.home, "whole") / ".ssh/agent",
                            user.mount_again(user.home / ".ssh", "part") / "agent")


def test_run_is_hidden_at_a_second_mount(user, landlock_version):
    user.host.mount_disk("/run", "1m")
    user.host.run("sh", "-c", "chmod 755 /run; mkdir /run/bus /run/own /run/work")
    user.host.mount_disk("/run/own", "1m")
    user.host.run("chmod", "755", "/run/own")
    user.host.environment["XDG_RUNTIME_DIR"] = "/run/own"
    whole, part, own, work = (user.mount_again(f"/run/{name}", f"run-{name}")
                              for name in ("", "bus", "own", "work"))
    # Renamed, so that the kernel's list does not lead to them.
    server = user.host.start("python3", "-c", """if True:
        import os, socket
        os.umask(0)
        kept = []
        for path in "/run/bus/socket", "/run/own/socket":
            kept.append(socket.create_server(path + ".new", family=socket.AF_UNIX))
            os.rename(path + ".new", path)
        input("ready\\n")""", **PIPES)
    assert read_line(server) == "ready"
    user.assert_cut_off(whole / "bus/socket", part / "socket", own / "socket")
    user.host.run("touch", "/run/work/file")
    assert user.host.run("env", "-C", work, *user.gateway.command, "run", "ls").stdout == "file\n"
    finish(server)


def test_a_socket_bound_by_a_relative_name_is_hidden(user, landlock_version):
    project = user.home / "project"
    user.host.run(*user.prefix, "mkdir", "-p", project / "tmp")
    names = "app.sock", "tmp/app.sock", "../up.sock"
    server = user.host.start(*user.prefix, "python3", "-c", """if True:
        import socket, sys
        kept = [socket.create_server(name, family=socket.AF_UNIX) for name in sys.argv[1:]]
        input("ready\\n")""", *names, cwd=project, **PIPES)
    assert read_line(server) == "ready"
    user.assert_cut_off(*(project / name for name in names))
    finish(server)


def test_a_later_socket_is_barred_where_the_kernel_can_and_its_own_work(user, landlock_version):
    process = user.start("""READY; read _; python3 -c 'if True:
        import socket
        own = socket.socket(socket.AF_UNIX); own.bind("own"); own.listen()
        print(*(socket.socket(socket.AF_UNIX).connect_ex(path) == 0 for path in ("own", "late")))
        '""")
    with user.listen(user.home / "late"):
        assert ask(process) == f"True {landlock_version < 9}"
    finish(process)


def test_streams_and_exit_status_pass_through(user):
    result = user.run("sh", "-c", "cat; echo err >&2; exit 7", input="in", status=7)
    assert (result.stdout, result.stderr) == ("in", "err\n")
    user.run("sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
    assert "nothing: command not found" in user.run("nothing", status=127).stderr
    assert "Permission denied" in user.run("/etc/passwd", status=126).stderr
    assert user.gateway.run("run", "echo", "--help", "--dir").stdout == "--help --dir\n"


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT"])
def test_signals_pass_through(user, name):
    number = signal.Signals[f"SIG{name}"]
    catching = user.start(f"trap 'curl -s {API}/; echo; exit 3' {name}; READY; read _")
    dying = user.start("READY; exec sleep 60")
    for process in catching, dying:
        process.send_signal(number)
    assert read_line(catching) == "ok"
    assert (finish(catching), finish(dying)) == ("", "")
    assert (catching.returncode, dying.returncode) == (3, 128 + number)


class Terminal:
    """An interactive shell of the user's on a real pty."""

    def __init__(self, user):
        self.master, slave = os.openpty()
        self.unread = ""
        user.host.start(*user.prefix, "sh", "-c", "setsid --wait --ctty bash --norc -i; true",
                        stdin=slave, stdout=slave, stderr=slave, cwd=user.home,
                        environment={"PS1": "outer> ", "TERM": "dumb", "L": str(user.program)})
        os.close(slave)
        self.expect("outer> ")

    def expect(self, pattern):
        while not (found := re.search(pattern, self.unread)):
            assert select.select([self.master], [], [], PATIENCE_SECONDS)[0], self.unread
            self.unread += os.read(self.master, 4096).decode()
        self.unread = self.unread[found.end():]

    def type(self, keys, pattern):
        os.write(self.master, keys.encode())
        self.expect(pattern)


@pytest.fixture
def terminal(user):
    terminal = Terminal(user)
    yield terminal
    os.close(terminal.master)


def test_window_size_ctrl_z_and_ctrl_c(user, gateway, terminal):
    # No Python handlers: one whose signal comes just before a read does not run until that returns.
    (user.home / "echo.py").write_text("""if True:
        import os, signal, threading
        def report_size():
            signal.sigwait([signal.SIGWINCH])
            os.write(1, b"%dx%d" % tuple(os.get_terminal_size()))
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        threading.Thread(target=report_size).start()
        while True:
            print("got", input("say: ").upper())""")
    terminal.type("$L run -- python3 echo.py\n", "say: ")
    fcntl.ioctl(terminal.master, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    terminal.expect("97x31")
    terminal.type("\x1a", r"Stopped[\s\S]*outer> ")
    assert "has followed" in gateway.run("secret", "rm", "api").stdout
    terminal.type("bg; wait %1; echo waits $?\n", r"waits 1\d\d")
    terminal.type("fg\n", r"fg\s+\$L run")
    terminal.type("hello\n", "got HELLO")
    terminal.type("\x03", "outer> ")
    terminal.type("echo status $?\n", "status 130")


@pytest.mark.parametrize("shell", ["dash -i", "bash --norc -i"])
def test_a_shell_inside_has_job_control(terminal, shell):
    terminal.type(f"PS1='in''ner> ' $L run -- {shell}\n", "inner> ")
    terminal.type("sh -c 'echo $((6 * 7)); read x; echo got $x; exec cat'\n", "42")
    terminal.type("\x1a", r"Stopped[\s\S]*inner> ")
    terminal.type("fg\n", r"fg\s+sh -c")
    terminal.type("on\n", "got on")
    terminal.type("\x03", "inner> ")
    terminal.type("exit 5\n", "outer> ")
    terminal.type("echo status $?\n", "status 5")


def test_scripts_and_pipelines_keep_the_terminal(gateway, terminal):
    terminal.type("sh -c '$L run true; echo $((6 * 7)); read x; echo got $x'\n", "42")
    terminal.type("one\n", r"got one[\s\S]*outer> ")
    terminal.type("$L run sh -c 'echo $((6 * 7)); read x; echo got $x' | cat\n", "42")
    terminal.type("two\n", r"got two[\s\S]*outer> ")
    terminal.type("$L run yes | sh -c 'read y; echo $y$y$y; read x < /dev/tty; echo got $x'\n",
                  "yyy")
    terminal.type("three\n", r"got three[\s\S]*outer> ")
    terminal.type("sh -c '$L run sh -c \"echo $((6 * 7)); exec sleep 60\"; sleep 60'\n", "42")
    terminal.type("\x03", "outer> ")
    # The shell does not wait for the script's child.
    wait_until(lambda: [each["method"] for each in gateway.log()].count("stop") == 4
               and not gateway.json("audit", "verify")["records_past_checkpoint"], "all have ended")


def test_it_cannot_type_into_the_terminal(user, terminal):
    (user.home / "type.py").write_text(
        "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'#')")
    terminal.type("$L run python3 type.py\n", r"Operation not permitted[\s\S]*outer> ")


def test_a_command_that_is_killed_does_not_leave_the_terminal_raw(terminal):
    terminal.type("$L run sh -c 'stty -echo; kill -9 $$'; stty -a\n", r"iexten echo [\s\S]*outer> ")


def test_runs_follow_changes_beside_serve_and_each_other(gateway, agent, origin):
    root = User(gateway, 0)
    gateway.serve(grant(credential="api"))
    runs = [root.start(f"READY; {ASK_ON_DEMAND}") for _ in range(2)]
    assert [ask(each) for each in runs] == ["200"] * 2
    assert_ok(agent.get("/"))

    fresh = gateway.set_secret("api")
    assert [ask(each) for each in runs] == ["200"] * 2
    assert all(fresh in each.headers.get("Authorization") for each in origin.requests[-2:])
    gateway.run("secret", "rm", "api")
    assert "200" not in [ask(each) for each in runs]
    gateway.reload(grant())
    assert [ask(each) for each in runs] == ["200"] * 2
    gateway.reload(grant(), agents={"someone-else": {}})
    assert [ask(each) for each in runs] == ["403"] * 2
    assert all("refused 2 requests" in finish(each) for each in runs)
    assert len(gateway.records(outcome="ok")) == 7


def test_many_at_once_share_one_log(user, gateway):
    paths = [f"/{number}" for number in range(6)]
    runs = [user.host.start(*gateway.command, "run", "curl", "-sS", f"{API}{path}", **PIPES)
            for path in paths]
    assert [finish(each) for each in runs] == [""] * 6
    assert sorted(record["path"] for record in gateway.records(outcome="ok")) == paths
    assert gateway.json("audit", "verify")["records_past_checkpoint"] == 0


def test_without_the_gateway_there_is_no_network(user, gateway, origin):
    process = user.start(f"READY; {ASK_ON_DEMAND}; curl -s http://{network.ORIGIN}/; exit")
    assert ask(process) == "200"
    keeper = keeper_of(process)
    worker, admin = children(keeper)
    os.killpg(keeper, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, (worker, admin, keeper))), "the gateway is gone")
    assert ask(process) == "000"
    assert "the gateway died" in finish(process)
    assert process.returncode == 7 and len(origin.requests) == 1
    assert "followed" not in gateway.run("secret", "set", "x", input="12345678").stdout
    assert user.shell(f"curl -sS {API}/") == "ok"
    assert gateway.json("audit", "verify")["records_past_checkpoint"] == 0


def test_nothing_outlives_the_command_or_a_killed_run(user):
    for end in subprocess.Popen.kill, finish:
        process = user.start("setsid sleep 60 & READY; read _")
        started = descendants(process.pid)
        end(process)
        wait_until(lambda: not any(map(is_alive, started)), "all have ended")


def test_what_is_missing_is_named_with_its_cure(user, gateway):
    def failure(*prefix, **keys):
        result = user.host.run(*prefix, *gateway.command, "run", "echo", "ran", status=1, **keys)
        assert result.stdout == "" and len(result.stderr.splitlines()) == 1, result
        return result.stderr

    tools = user.home / "bin"
    tools.mkdir()
    (tools / "setpriv").symlink_to("/usr/bin/setpriv")
    assert "apt install bubblewrap" in failure(environment={"PATH": str(tools)})
    (tools / "iptables-restore").symlink_to("/bin/false")
    assert "apt install iptables" in failure(environment={"PATH": f"{tools}:/usr/bin"})
    assert "run `lockgate init`" in failure(environment={"LOCKGATE_DIR": str(tools)})
    # A sandbox is a place where user namespaces are switched off.
    nested = user.run("sh", "-c", "$0 init --dir new && $0 run --dir new true", user.program,
                      status=1)
    assert "user.max_user_namespaces" in nested.stderr
    (gateway.folder / "ca.key").unlink()
    assert "ca.key" in failure()


def test_each_run_has_a_session_that_can_be_quarantined(user, gateway):
    first, second = (user.start(f"READY; {ASK_ON_DEMAND}") for _ in range(2))
    sessions = [each for each in gateway.lines("session", "list") if each["kind"] == "run"]
    assert len(sessions) == 2
    gateway.run("session", "quarantine", sessions[0]["id"])
    assert sorted([ask(first), ask(second)]) == ["200", "403"]
    assert "died" not in finish(first) + finish(second)
    assert all(each["kind"] != "run" for each in gateway.lines("session", "list"))
