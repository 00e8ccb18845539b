"""Real, unmodified clients. Each trusts only what bootstrap.sh set up, and reaches an origin that
demands a secret which the client never had."""

import hashlib
import json
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import clients
from checks import assert_refused, in_base64
from clients.git_origin import GitOrigin
from clients.machine import Machine
from clients.npm_origin import npm_routes
from lab import network
from lab.policy import API, grant
from lab.waiting import PATIENCE_SECONDS
from lab.wire import LAST_CHUNK, chunk, head, response

CLIENTS = Path(clients.__file__).parent
HOST = API.removeprefix("https://")
NO_GRANT = "Lockgate refused (no_grant): "
QUICK_JAVA = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
JSON = {"Content-Type": "application/json"}


class Scene:
    """The credential `api`, an origin that insists on it, and a machine that was set up for it."""

    def __init__(self, lab):
        self.gateway, self.agent, self.origin = lab.gateway, lab.agent, lab.origin
        self.secret = self.gateway.set_secret("api")
        self.demand = "Authorization", f"Bearer {self.secret}"

    def serve(self, *grants, has_java=False, **credential):
        self.gateway.serve(*grants, credentials={"api": {"env": "API_KEY"} | credential})
        self.machine = Machine(self.agent, has_java)

    def set_up(self, *grants, **options):
        self.serve(*grants, **options)
        self.machine.bootstrap()

    def route(self, path, answer):
        def guarded(request):
            if request.headers.get(self.demand[0]) != self.demand[1]:
                return response(401, "who?", {"WWW-Authenticate": 'Basic realm="lab"'})
            return answer(request) if callable(answer) else answer

        self.origin.route(path, guarded)

    def run(self, *command, **options):
        return self.machine.log_in('exec "$@"', *command, **options)

    def start_server(self, interpreter, script, port):
        host, certificate = self.origin.host, self.origin.authority.issue(HOST)
        pem = host.folder / "server.pem"
        pem.write_text(certificate.pem + certificate.key_pem)
        server = host.start(interpreter, CLIENTS / script, network.ORIGIN, port, pem,
                            environment={"SECRET": self.secret}, stdout=subprocess.PIPE)
        assert server.stdout.readline() == b"ready\n"


@pytest.fixture
def scene(lab):
    return Scene(lab)


def granted(methods="GET", path_prefix="/", **keys):
    return grant(methods, path_prefix, credential="api", **keys)


def set_up_notes(scene):
    scene.set_up(granted("POST", "/notes", body="any"))
    scene.route("/notes", lambda request: response(200, f"noted {request.json()['note']}"))


def test_curl(scene):
    set_up_notes(scene)
    for option, version in ("--http1.1", "1.1"), ("--http2", "2"):
        curl = ("curl", "-sS", "--fail-with-body", option, "--json", '{"note": "hi"}')
        result = scene.run(*curl, "-w", " %{http_version}", f"{API}/notes")
        assert result.stdout == f"noted hi {version}"
        assert NO_GRANT in scene.run(*curl, f"{API}/admin", status=22).stdout


def test_python(scene):
    set_up_notes(scene)
    for library, version in ("requests", "1.1"), ("httpx", "1.1"), ("httpx-h2", "2"):
        client = ("python3", CLIENTS / "python_client.py", library)
        assert scene.run(*client, f"{API}/notes").stdout == f"HTTP/{version} noted hi\n"
        refused = scene.run(*client, f"{API}/admin", status=1)
        # HTTP/2 has no reason phrase for the exception to quote.
        assert NO_GRANT in (refused.stdout if version == "2" else refused.stderr)


def test_node_fetch(scene):
    set_up_notes(scene)
    client = ("node", CLIENTS / "fetch_client.js")
    assert scene.run(*client, f"{API}/notes").stdout == "OK noted hi\n"
    assert scene.run(*client, f"{API}/admin", status=1).stdout.startswith(NO_GRANT)


@pytest.mark.parametrize("case", ["system store", "own store", "without root"])
def test_java(scene, origin, case):
    plain = f"http://{HOST}"
    scene.serve(granted("GET", "/me"), grant(origin=plain), has_java=True)
    scene.route("/me", response(200, "you"))
    machine = scene.machine
    if case == "without root":
        machine.drop_root("a user")
    if case == "own store":
        # A Java that was unpacked by hand, with a store that the system does not know of.
        machine.sh("""
            home=$(dirname "$(dirname "$(readlink -f /usr/bin/java)")")
            store=$(readlink -f "$home/lib/security/cacerts")
            cp --remove-destination "$store" "$home/lib/security/cacerts"
            rm -f /etc/ca-certificates/update.d/*""")
    machine.bootstrap()
    source = shutil.copy(CLIENTS / "JavaClient.java", machine.home)
    own, upgraded, refused = scene.run(
        "java", *QUICK_JAVA, source, f"{API}/me", f"{plain}/open", f"{API}/admin"
    ).stdout.splitlines()
    assert (own, upgraded) == ("HTTP_2 200 you", "HTTP_1_1 200 ok")
    assert refused.startswith("HTTP_2 403 ") and NO_GRANT in refused
    assert "upgrade" in map(str.lower, scene.gateway.record(path="/open")["stripped"])
    assert not origin.last.headers.names & {"upgrade", "http2-settings"}


@pytest.fixture
def repository(scene):
    repository = GitOrigin(scene.origin.host)
    scene.demand = "Authorization", "Basic " + in_base64(f"bot:{scene.secret}")
    for path in repository.PATHS:
        scene.route(path, repository.answer)
    return repository


CLONE = f'git clone https://me:$API_KEY@{HOST}/team/app.git app'
COMMIT = """cd app; head -c "$1" /dev/urandom >data; git add data
            git -c user.name=test -c user.email=test commit -qm Data; git rev-parse HEAD"""


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_git(scene, repository, origin, version):
    # Its anonymous grant lets git's first try reach the origin, whose challenge git waits for.
    scene.set_up(granted("GET POST", "/team/", body="any"), grant("GET", "/team/"),
                 inject={"basic": "bot"})
    scene.run("git", "config", "--global", "http.version", version)
    listed = scene.machine.log_in(f"git ls-remote https://me:$API_KEY@{HOST}/team/app.git main")
    assert listed.stdout.split() == [repository.git("rev-parse", "main"), "refs/heads/main"]
    assert [each.headers.get("Authorization") for each in origin.requests[:2]] == [
        None, scene.demand[1]]

    pushed = scene.machine.log_in(f"{CLONE}; {COMMIT}; git push -q", 3 << 20).stdout.strip()
    assert repository.git("rev-parse", "main") == pushed
    probe, pack = [each for each in origin.requests if each.path.endswith("/git-receive-pack")]
    assert probe.body == b"0000" and len(pack.body) > 3 << 20
    scene.run("git", "clone", f"https://me:lockgate-api@{HOST}/team/app.git", "again")
    home = scene.machine.home
    assert (home / "again/data").read_bytes() == (home / "app/data").read_bytes()

    refused = scene.run("git", "ls-remote", f"{API}/other/app.git", status=128)
    assert f"remote: {NO_GRANT}" in refused.stderr


def refuse_pushes(scene, repository, version, *sizes):
    """Pushes a commit of each size with a grant that only reads. Returns what git said."""
    scene.set_up(granted(), granted("POST", path=repository.PATHS[1], body="any"),
                 inject={"basic": "bot"})
    scene.run("git", "config", "--global", "http.version", version)
    first = repository.git("rev-parse", "main")
    scene.machine.log_in(CLONE)
    said = [scene.machine.log_in(f"{COMMIT}; ! git push", size).stderr for size in sizes]
    assert repository.git("rev-parse", "main") == first
    assert scene.run("git", "-C", "app", "rev-parse", "origin/main").stdout.strip() == first
    return said


def test_git_shows_why_a_large_push_is_refused(scene, repository):
    for said in refuse_pushes(scene, repository, "HTTP/2", 300 << 10, 3 << 20):
        assert f"remote: {NO_GRANT}" in said


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_git_shows_why_a_push_or_a_fetch_is_refused(scene, repository, gateway, version):
    small, *large = refuse_pushes(scene, repository, version, 10, 300 << 10, 3 << 20)
    assert f"remote: {NO_GRANT}" in small
    assert all("HTTP 403" in said or NO_GRANT in said for said in large), large

    gateway.reload(granted(), credentials={"api": {"inject": {"basic": "bot"}}})
    for protocol in 0, 2:
        result = scene.run("git", "-c", f"protocol.version={protocol}", "clone",
                           f"{API}/team/app.git", "again", status=128)
        assert f"remote error: {NO_GRANT}" in result.stderr


def test_npm(scene):
    scene.set_up(granted("GET", "/npm/@acme/"), granted("GET", path="/npm/@acme%2ftool"))
    for path, answer in npm_routes(API).items():
        scene.route(path, answer)
    (scene.machine.home / "package.json").write_text("{}")
    (scene.machine.home / ".npmrc").write_text(
        f"registry={API}/npm/\n//{HOST}/npm/:_authToken=${{API_KEY}}\n")

    scene.run("npm", "install", "@acme/tool")
    assert scene.run("node", "-p", "require('@acme/tool').n").stdout == "42\n"
    assert NO_GRANT in scene.run("npm", "install", "@other/tool", status=1).stderr


def test_apt(scene, origin):
    scene.set_up(granted("GET", "/deb/"), inject={"basic": "bot"})
    scene.demand = "Authorization", "Basic " + in_base64(f"bot:{scene.secret}")
    machine, home = scene.machine, scene.machine.home
    control = "Package: tool\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: tool\n"
    machine.write(home / "tool/DEBIAN/control", control)
    machine.sh("dpkg-deb --build tool built.deb; mkdir -p lists/partial cache empty; : >status")
    package = (home / "built.deb").read_bytes()

    def digest(data):
        return hashlib.sha256(data).hexdigest()

    index = f"{control}Filename: ./tool.deb\nSize: {len(package)}\nSHA256: {digest(package)}\n"
    release = (f"Date: Sat, 01 Jan 2022 00:00:00 UTC\n"
               f"SHA256:\n {digest(index.encode())} {len(index)} Packages\n")
    for name, content in ("Release", release), ("Packages", index), ("tool.deb", package):
        scene.route(f"/deb/./{name}", response(200, content))
    for name in "InRelease", "Release.gpg":
        scene.route(f"/deb/./{name}", response(404))
    (home / "apt.conf").write_text(f"""
        Dir::Etc {{ Main "{home}/none"; Parts "{home}/empty"; SourceParts "{home}/empty";
                    SourceList "{home}/sources.list"; }};
        Dir::State {{ Lists "{home}/lists"; Status "{home}/status"; }};
        Dir::Cache "{home}/cache"; APT::Sandbox::User root;""")
    private = {"environment": {"APT_CONFIG": str(home / "apt.conf")}}

    (home / "sources.list").write_text(f"deb [trusted=yes] {API}/deb ./\n")
    scene.run("apt-get", "update", **private)
    scene.run("apt-get", "download", "tool", **private)
    assert (home / "tool_1_all.deb").read_bytes() == package

    (home / "sources.list").write_text(f"deb {API}/other ./\n")
    assert NO_GRANT in scene.run("apt-get", "update", status=100, **private).stdout


def event(data, name=None):
    return chunk((f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n")


class OpenAI:
    path, headers = "/v1/chat/completions", []
    credential = {"env": "OPENAI_API_KEY"}
    demand = "Authorization", "Bearer {}"
    end = chunk("data: [DONE]\n\n")

    def say(text):
        return event({"choices": [{"index": 0, "delta": {"content": text}}]})


class Anthropic:
    path, headers = "/v1/messages", ["anthropic-version"]
    credential = {"env": "ANTHROPIC_API_KEY", "inject": {"header": "x-api-key"}}
    demand = "x-api-key", "{}"
    end = event({"type": "message_stop"}, "message_stop")

    def say(text):
        return event({"type": "content_block_delta", "index": 0,
                      "delta": {"type": "text_delta", "text": text}}, "content_block_delta")


@pytest.fixture(params=[OpenAI, Anthropic], ids=["openai", "anthropic"])
def sdk(request, scene):
    sdk = request.param
    scene.set_up(granted("POST", path=sdk.path, headers={"allow": sdk.headers},
                         body={"type": "json"}), **sdk.credential)
    scene.demand = sdk.demand[0], sdk.demand[1].format(scene.secret)
    sdk.command = "node", CLIENTS / "model_client.js", sdk.__name__.lower()
    return sdk


def test_model_sdk_gets_each_event_as_it_is_written(scene, sdk, origin):
    was_shown = threading.Semaphore(0)

    def stream(request):
        request.wire.send(head("HTTP/1.1 200 OK", {"Content-Type": "text/event-stream",
                                                   "Transfer-Encoding": "chunked"}))
        for text in "one", "two", "three":
            request.wire.send(sdk.say(text))
            assert was_shown.acquire(timeout=PATIENCE_SECONDS)
        return sdk.end + LAST_CHUNK

    scene.route(sdk.path, stream)
    client = scene.agent.host.start("timeout", PATIENCE_SECONDS, "sh", "-lc", 'exec "$@"', "sh",
                                    *sdk.command, API, stdout=subprocess.PIPE)
    assert json.loads(client.stdout.readline()) == ["request", "POST"]
    for text in "one", "two", "three":
        assert json.loads(client.stdout.readline()) == ["text", text]
        was_shown.release()
    assert (client.stdout.read(), client.wait()) == (b"", 0)
    assert origin.last.json()["messages"][0]["content"] == "What is lockgate-api?"


def test_model_sdk_shows_a_refusal_and_does_not_repeat_the_post(scene, sdk, origin):
    def assert_refused_once(base, reason):
        *requests, (kind, message) = map(
            json.loads, scene.run(*sdk.command, base).stdout.splitlines())
        assert (requests, kind) == ([["request", "POST"]], "error") and reason in message

    assert_refused_once(f"{API}/other", NO_GRANT)
    # A 502 is what SDKs would repeat, though the origin may have acted.
    scene.route(sdk.path, lambda request: request.wire.cut())
    assert_refused_once(API, "Lockgate refused (upstream_unreachable)")
    assert len(origin.requests) == 1


def test_slack_sdk(scene):
    scene.set_up(granted("POST", path="/api/chat.postMessage", body="any"))
    scene.route("/api/chat.postMessage", response(200, '{"ok": true, "text": "sent"}', JSON))
    client = ("node", CLIENTS / "slack_client.js", API)
    assert scene.run(*client, "chat.postMessage").stdout == "sent\n"
    refused = scene.run(*client, "chat.delete", status=1)
    assert f"An API error occurred: {NO_GRANT}" in refused.stderr


def test_codex_gets_the_statuses_at_which_it_stops(gateway, agent):
    gateway.serve(grant(path="/limited", headers={"allow": "originator"},
                        rate={"requests": 1, "per_seconds": 60}))
    codex = {"originator": "codex_cli_rs"}
    assert_refused(agent.request("POST", "/v1/responses", codex, ""), "no_grant", 400)
    assert_refused(agent.get("/v1/responses", codex | {
        "Connection": "Upgrade", "Upgrade": "websocket"}), "no_grant", 426)
    agent.get("/limited", codex)
    assert_refused(agent.get("/limited", codex), "rate_limited", 429)


def test_grpc(scene):
    scene.start_server("python3", "grpc_server.py", 8443)
    scene.set_up(granted("POST", "/test.Echo/", origin=f"{API}:8443", body="any"))
    calls = json.loads(scene.run("python3", CLIENTS / "grpc_client.py", f"{HOST}:8443").stdout)
    status, reason = calls.pop("refused")
    assert status == "PERMISSION_DENIED" and reason.startswith(NO_GRANT)
    assert calls == {"once": ["HI"], "fail at once": ["NOT_FOUND", "no such note"],
                     "fail later": ["hi", "DATA_LOSS", "100% gone"],
                     "chat": ["ONE", "TWO", "THREE"]}


def test_websocket(scene):
    scene.start_server("node", "websocket_server.js", 8443)
    scene.set_up(granted("GET", "/chat", origin=f"{API}:8443", upgrade="websocket"),
                 granted("GET", "/plain", origin=f"{API}:8443"))
    client = ("node", CLIENTS / "websocket_client.js")
    greeting, *rest = scene.run(*client, f"wss://{HOST}:8443/chat").stdout.splitlines()
    assert greeting.startswith("hello ") and scene.secret not in greeting
    assert rest == ["ONE", "X" * 200000, "THREE", "chat closed 4000 done"]
    refused = scene.run(*client, f"wss://{HOST}:8443/plain", status=1).stderr
    assert "Lockgate refused" in refused and "websocket" in refused.lower()
