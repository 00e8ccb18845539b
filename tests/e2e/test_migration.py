"""From no policy to a tight one, as a new user would do it, with real git, gh and npm."""

import json
import os
import shutil

from checks import in_base64
from clients.git_origin import GitOrigin
from clients.npm_origin import npm_routes
from lab import network
from lab.traffic import JSON
from lab.wire import response

FORGE, REGISTRY = "git.forge.test", "npm.mirror.test"
TOKENS = {"forge": "ghp_4f9c1e7a0b3d5f8e2c6a9d1b7e0f3a5c8d2b", "mirror": "npm_9b2e6d0a4c8f1e5b7d3a"}

FIRST_POLICY = f"""\
agents:
  builder:
    interface: tap1
    mode: report
    networks: [{network.ORIGIN_NETWORKS[0]}]
"""


def demanding(authorization, answer):
    def guarded(request):
        if request.headers.get("Authorization") != authorization:
            return response(401, "who?", {"WWW-Authenticate": 'Basic realm="lab"'})
        return answer(request) if callable(answer) else answer
    return guarded


def answer_graphql(request):
    issue = {"id": "I_1", "__typename": "Issue", "number": 1, "title": "A title", "state": "OPEN"}
    found = {"hasIssuesEnabled": True, "issue": issue,
             "issues": {"totalCount": 1, "nodes": [issue]}}
    data = {} if "__type(" in request.json()["query"] else {"repository": found}
    return response(200, json.dumps({"data": data}), JSON)


def open_servers(origin):
    repository = GitOrigin(origin.host)
    for path in repository.PATHS:
        origin.route(path, demanding("Basic " + in_base64(f"bot:{TOKENS['forge']}"),
                                     repository.answer))
    by_gh = f"token {TOKENS['forge']}"
    origin.route("/api/graphql", demanding(by_gh, answer_graphql))
    for number in 7, 8:
        origin.route(f"/api/v3/repos/team/app/issues/{number}/comments",
                     demanding(by_gh, response(201, "{}", JSON)))
    for path, answer in npm_routes(f"https://{REGISTRY}").items():
        origin.route(path, demanding(f"Bearer {TOKENS['mirror']}", answer))
    return repository


class Shift:
    """One day's work in a home of its own, with whatever the agent has for tokens."""

    def __init__(self, lab, name, tokens):
        self.agent, self.name, self.tokens = lab.agent, name, tokens
        self.home = lab.agent.host.folder / name
        self.home.mkdir()
        roots = str(lab.gateway.folder / "ca.pem")
        self.environment = {
            "HOME": str(self.home), "GIT_SSL_CAINFO": roots, "SSL_CERT_FILE": roots,
            "NODE_EXTRA_CA_CERTS": roots, "GIT_CONFIG_NOSYSTEM": "1", "GH_HOST": FORGE,
            "GH_REPO": f"{FORGE}/team/app", "GH_ENTERPRISE_TOKEN": tokens["forge"],
            "GH_NO_UPDATE_NOTIFIER": "1", "TMPDIR": str(self.home)}
        (self.home / ".gitconfig").write_text(
            "[user]\nname = test\nemail = test@example.test\n[http]\npostBuffer = 4m\n")
        (self.home / "package.json").write_text("{}")
        (self.home / ".npmrc").write_text(
            f"registry=https://{REGISTRY}/npm/\nupdate-notifier=false\naudit=false\n"
            f"//{REGISTRY}/npm/:_authToken={tokens['mirror']}\n")

    def run(self, *command, **options):
        return self.agent.run(*command, cwd=self.home, environment=self.environment, **options)

    def git(self, *words, **options):
        return self.run("git", "-C", "app", *words, **options)

    def work(self, issue):
        self.run("git", "clone", f"https://bot:{self.tokens['forge']}@{FORGE}/team/app.git")
        self.git("commit", "--allow-empty", "-m", self.name)
        self.git("push", "origin", f"HEAD:refs/heads/agent/{self.name}-small")
        (self.home / "app/large").write_bytes(os.urandom(1 << 20))
        self.git("add", "large")
        self.git("commit", "-m", "Large")
        self.git("push", "origin", f"HEAD:refs/heads/agent/{self.name}-large")
        assert "A title" in self.run("gh", "issue", "list").stdout
        self.run("gh", "api", f"repos/team/app/issues/{issue}/comments", "-f", "body=Done")
        self.run("npm", "install", "@acme/tool")
        assert (self.home / "node_modules/@acme/tool/index.js").exists()


def test_report_learn_enforce(lab, gateway, origin):
    repository = open_servers(origin)
    gateway.write_policy_text(FIRST_POLICY)
    gateway.start()
    assert "mode: report" in gateway.run("learn", status=1).stderr
    Shift(lab, "monday", TOKENS).work(issue=7)
    gateway.record(path="/npm/@acme/tool/-/tool-1.0.0.tgz")

    draft = lab.folder / "new.yaml"
    draft.write_text(learnt := gateway.run("learn").stdout)
    print(learnt)
    assert 'refs: ["refs/heads/agent/*"]' in learnt and "/issues/{id}/comments" in learnt
    assert "path_prefix" not in learnt and "mode:" not in learnt
    names = {each["name"].partition("-")[0]: each["name"]
             for each in gateway.json("learn")["credentials"]}
    assert names.keys() == TOKENS.keys()
    assert f"Split the credential {names['forge']}" in learnt

    replayed = gateway.json("replay", draft)
    assert (replayed["same"], replayed["unknown"]) == (len(gateway.records()), 0), replayed
    unchanged = gateway.run("replay", gateway.folder / "policy.yaml", status=1).stdout
    assert "was sent, would be refused with no_grant" in unchanged

    for owner, name in names.items():
        assert f"lockgate secret set {name}" in learnt
        gateway.set_secret(name, TOKENS[owner])
    gateway.write_policy_text(learnt)
    assert gateway.json("check")["warnings"] == []
    assert "REPORT MODE" not in gateway.run("reload").stdout

    tuesday = Shift(lab, "tuesday", {owner: f"lockgate-{name}" for owner, name in names.items()})
    tuesday.work(issue=8)
    assert gateway.records(outcome="policy_denied") == []
    main = repository.git("rev-parse", "main")
    refusal = tuesday.git("push", "origin", "HEAD:main", status=None)
    assert refusal.returncode != 0 and "a push to refs/heads/main is not allowed" in refusal.stderr
    assert repository.git("rev-parse", "main") == main
    assert "Lockgate refused" in tuesday.run("gh", "issue", "close", "1", status=1).stderr

    damaged = lab.folder / "copy"
    shutil.copytree(gateway.folder, damaged, ignore=shutil.ignore_patterns("*.sock*", "store"))
    log = bytearray((path := damaged / "audit/worker0-000001.log").read_bytes())
    log[len(log) // 2] ^= 1
    path.write_bytes(log)
    for words, status in (["learn"], 1), (["replay", draft], 2):
        result = gateway.run(*words, "--dir", damaged, status=status)
        assert result.stdout == "" and "damaged" in result.stderr
