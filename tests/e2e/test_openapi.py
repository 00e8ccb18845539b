"""`lockgate import openapi`, from the description to live traffic."""

from checks import assert_ok, assert_refused
from lab import network

DESCRIPTION = """
openapi: 3.0.3
servers: [{url: "https://api.example.test/v1"}]
security: [{key: []}]
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Tracker-Key}}}
paths:
  /issues:
    get:
      operationId: listIssues
      parameters: [{in: query, name: created, style: deepObject}]
    post: {operationId: createIssue}
  /compare/{base}...{head}:
    get: {}
"""


def test_an_imported_policy_serves_as_it_is(gateway, agent, origin):
    result = gateway.run("import", "openapi", "-", "--credential", "tracker",
                         "--network", network.ORIGIN_NETWORKS[0], input=DESCRIPTION)
    for part in "imported 1 of 3 operations", "skipped 1 chosen operation", "left out 1 write":
        assert part in result.stderr
    secret = gateway.set_secret("tracker")
    gateway.write_policy_text(result.stdout)
    gateway.start()

    assert_ok(agent.get("/v1/issues?created%5Bgte%5D=1"))
    assert_refused(agent.get("/v1/issues?deleted=1"), "query_not_allowed")
    assert_refused(agent.request("POST", "/v1/issues"), "no_grant")
    assert [request.headers.get("X-Tracker-Key") for request in origin.requests] == [secret]


def test_a_failure_prints_no_policy(gateway):
    path = gateway.host.folder / "tracker.yaml"
    path.write_text(DESCRIPTION + "  /last: {$ref: last.yaml}\n")
    for options, status, cause in [
        (["--credential", "tracker"], 1, "tracker.yaml:14:17: the reference `last.yaml`"),
        (["--credential", "tracker", "--method", "GTE"], 2, "did you mean `GET`?"),
        (["--credential", "tracker", "--network", "10.0.0.5/8"], 2, "is ambiguous"),
        (["--credential", "tracker", "--origin", ""], 2, "--origin needs a value"),
    ]:
        result = gateway.run("import", "openapi", path, *options, status=status)
        assert result.stdout == "" and cause in result.stderr
