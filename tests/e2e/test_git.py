"""What hides behind one POST: real git against git's own server, and real gh against a mock."""

import json
import os
import socket

import pytest

from checks import assert_has, assert_ok, assert_refused
from clients.git_origin import GitOrigin
from lab.policy import API, grant
from lab.waiting import wait_until
from lab.wire import LAST_CHUNK, chunk, head, response

MIB = 1 << 20
HOST = API.removeprefix("https://")
REFUSED = "Lockgate refused (body_not_allowed): "
PUSH_PATH = GitOrigin.PATHS[2]
PUSH_TYPE = {"Content-Type": "application/x-git-receive-pack-request"}


def git_grant(refs="agent/*", approval=None, **keys):
    return grant("GET POST", "/team/app.git/", approval=approval,
                 body={"type": "git", "service": ["fetch", "push"], "refs": refs} | keys)


def commands(*refs):
    lines = [f"{'0' * 40} {'1' * 40} refs/heads/{ref}" for ref in refs]
    return "".join(f"{len(line) + 4:04x}{line}" for line in lines) + "0000"


@pytest.fixture
def repository(origin):
    repository = GitOrigin(origin.host)
    repository.git("config", "receive.advertisePushOptions", "true")
    repository.git("config", "core.compression", "0")
    for path in repository.PATHS:
        origin.route(path, repository.answer)
    return repository


class Clone:
    def __init__(self, lab, *options):
        self.agent, self.folder = lab.agent, lab.agent.host.folder / "app"
        self.options = [word for option in ("user.name=test", "user.email=test@example.test",
                                            "core.compression=0", *options)
                        for word in ("-c", option)]
        self.environment = {"GIT_SSL_CAINFO": str(lab.gateway.folder / "ca.pem"),
                            "GIT_CONFIG_NOSYSTEM": "1"}
        self.folder.mkdir()
        self.git("clone", "--depth=1", f"{API}/team/app.git", ".")

    def git(self, *words, **options):
        return self.agent.run("git", *self.options, *words, cwd=self.folder,
                              environment=self.environment, **options)

    def commit(self, size):
        (self.folder / "data").write_bytes(os.urandom(size))
        self.git("add", "data")
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD").stdout.strip()

    def fail_to_push(self, *words):
        return self.git("push", "origin", *words, status=1).stderr


@pytest.mark.parametrize("version, protocol", [("HTTP/1.1", 0), ("HTTP/2", 2)])
def test_agent_pushes_to_its_own_branches_only(lab, gateway, origin, repository, version, protocol):
    gateway.serve(git_grant(options="ci.skip"))
    clone = Clone(lab, f"http.version={version}", f"protocol.version={protocol}")
    first = clone.commit(10)
    clone.git("push", "-o", "ci.skip", "origin", "HEAD:agent/x")
    assert repository.git("rev-parse", "agent/x") == first
    assert_has(gateway.record(path=PUSH_PATH),
               operation="git push refs/heads/agent/x option:ci.skip")
    refs = repository.git("show-ref")

    not_main = "a push to refs/heads/main is not allowed; the grant allows refs/heads/agent/*"
    assert "deleting refs/heads/agent/x is not allowed" in clone.fail_to_push(":agent/x")
    assert 'the option "merge" is not' in clone.fail_to_push("-o", "merge=now", "HEAD:agent/y")
    for size in 10, 300 << 10, 3 * MIB:
        clone.commit(size)
        assert REFUSED + not_main in clone.fail_to_push("HEAD:main")
    assert REFUSED + not_main in clone.fail_to_push("HEAD:agent/x", "HEAD:main")

    assert repository.git("show-ref") == refs
    assert [each.body for each in origin.requests if each.path == PUSH_PATH][1:] == [b"0000"] * 2
    assert_has(gateway.record(operation="git push delete:refs/heads/agent/x"),
               code="body_not_allowed", sent="no")


def test_push_streams_past_what_the_agent_may_have_buffered(lab, gateway, repository):
    gateway.configure(limits={"buffered_bytes": 4 * MIB})
    gateway.serve(git_grant())
    clone = Clone(lab)
    clone.environment |= {"GIT_TRACE_CURL": "1", "GIT_TRACE_CURL_NO_DATA": "1"}
    pushed = clone.commit(16 * MIB)
    trace = clone.git("push", "origin", "HEAD:agent/large").stderr
    # Over HTTP/2, git would now and then hang just before the end.
    assert "?service=git-receive-pack HTTP/2" in trace
    assert f"POST {PUSH_PATH} HTTP/2" not in trace and f"POST {PUSH_PATH} HTTP/1.1" in trace
    assert repository.git("rev-parse", "agent/large") == pushed
    assert gateway.record(operation="git push refs/heads/agent/large")["request_bytes"] > 16 * MIB


def test_signed_push(lab, gateway, agent, repository):
    repository.git("config", "receive.certNonceSeed", "seed")
    key = agent.host.folder / "key"
    agent.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    gateway.serve(git_grant(options="ci.skip"))
    clone = Clone(lab, "gpg.format=ssh", f"user.signingKey={key}", "push.gpgSign=true")
    pushed = clone.commit(10)
    clone.git("push", "-o", "ci.skip", "origin", "HEAD:agent/x")
    assert b"push-cert" in lab.origin.last.body
    assert repository.git("rev-parse", "agent/x") == pushed
    assert "a push to refs/heads/main is not allowed" in clone.fail_to_push("HEAD:main")


def begin_push(agent, start):
    connection = agent.connect()
    connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    headers = PUSH_TYPE | {"Transfer-Encoding": "chunked"}
    connection.send(head(f"POST {PUSH_PATH} HTTP/1.1", headers))
    for at in range(0, len(start), 50):
        connection.send(chunk(start[at:at + 50]))
    return connection


def test_push_under_way(gateway, agent, origin):
    gateway.serve(git_grant())
    late = begin_push(agent, commands(*(f"agent/{n}" for n in range(99)), "main") + "PACK")
    late.send(LAST_CHUNK)
    assert_refused(late.read_reply(), "body_not_allowed")
    assert origin.connections == []

    start = commands("agent/kept") + "PACK" + "x" * 100_000
    kept = begin_push(agent, start)
    lost = begin_push(agent, start.replace("kept", "lost"))
    wait_until(lambda: len(origin.requests) == 2, "the origin has both heads")
    gateway.reload(git_grant("agent/kept"))
    for connection in kept, lost:
        connection.send(chunk("end") + LAST_CHUNK)
    assert_ok(kept.read_reply())
    assert lost.read_reply().code == "no_grant"
    assert [each.body for each in origin.requests if each.is_whole] == [(start + "end").encode()]

    gateway.reload(git_grant(max_bytes=50_000))
    large = begin_push(agent, start)
    large.send(LAST_CHUNK)
    assert large.read_reply().code == "body_too_large"


def test_approver_sees_the_refs_and_is_not_asked_about_the_probe(gateway, agent, origin):
    gateway.serve(git_grant(approval="per_call"))
    assert_ok(agent.request("POST", PUSH_PATH, PUSH_TYPE, "0000"))
    held = begin_push(agent, commands("agent/a", "agent/b") + "PACK")
    held.send(LAST_CHUNK)
    [pending] = wait_until(lambda: gateway.lines("approvals", "list"), "it is held")
    assert "push refs/heads/agent/a refs/heads/agent/b" in gateway.run(
        "approvals", "show", pending["id"]).stdout
    assert len(origin.requests) == 1
    gateway.run("approvals", "approve", pending["id"])
    assert_ok(held.read_reply())


def test_gh_reads_and_cannot_write(gateway, agent, origin):
    gateway.serve(grant("POST", path="/api/graphql", credential="gh", body={"type": "graphql"},
                        headers={"allow": ["GraphQL-Features", "X-Gh-*", "X-GitHub-Api-Version"]}))
    issue = {"id": "I_1", "__typename": "Issue", "number": 1, "title": "A title", "state": "OPEN"}

    @origin.route("/api/graphql")
    def answer(request):
        query = json.loads(request.body)["query"]
        page = {"totalCount": 1, "nodes": [issue]}
        found = {"hasIssuesEnabled": True, "issue": issue, "issues": page, "pullRequests": page}
        data = {} if "__type(" in query else {"repository": found}
        return response(200, json.dumps({"data": data}), {"Content-Type": "application/json"})

    def gh(*words, **options):
        return agent.run("gh", *words, **options, environment={
            "SSL_CERT_FILE": str(gateway.folder / "ca.pem"), "GH_HOST": HOST,
            "GH_REPO": f"{HOST}/team/app", "GH_ENTERPRISE_TOKEN": "lockgate-gh",
            "GH_NO_UPDATE_NOTIFIER": "1", "GH_CONFIG_DIR": str(agent.host.folder / "gh")})

    assert "A title" in gh("issue", "list").stdout
    assert "A title" in gh("pr", "list").stdout
    assert REFUSED + "a GraphQL mutation is not allowed" in gh("issue", "close", "1",
                                                               status=1).stderr
    assert not any(b"mutation" in each.body for each in origin.requests)
    assert_has(gateway.record(code="body_not_allowed"), operation="graphql mutation.closeIssue")
