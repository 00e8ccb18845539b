"""A policy's own tests, `lockgate mutate`, the warnings of `check`, and the JSON Schemas."""

import json
import pathlib
import re

import jsonschema
import yaml

from checks import assert_has
from lab.policy import grant

ROOT = pathlib.Path(__file__).parents[2]
DOCS = ROOT / "docs"


def examples(page):
    return re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)


def as_json(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def test_the_example_is_checked_and_mutated(gateway):
    page = DOCS / "testing-policies.md"
    example = examples(page)[0]
    path = gateway.host.folder / "new.yaml"
    path.write_text(example)
    assert gateway.run("check", path).stdout.endswith("; 3 tests passed\n")
    shown = gateway.run("mutate", path, status=1).stdout
    assert shown.replace(str(path), "new.yaml") in page.read_text()
    passing = gateway.json("mutate", path, status=1)["tests"][0]["passing"]
    assert [(each["aspect"], each["kind"]) for each in passing if not each["expected"]] == [
        ("path", "open"), ("body", "open")]

    path.write_text(example.replace("    body:\n      type: json\n", "    params: {tenant: acme}\n"
                                    "    body:\n      type: json\n      fields: {allow: state}\n"))
    assert gateway.json("mutate", path)["unexpected"] == 0

    path.write_text(example.replace("firewall:", """\
  - {name: all, credential: tracker, origin: "https://api.example.test", path_prefix: /,
     methods: [PATCH, DELETE], body: any}
firewall:"""))
    errors = gateway.run("check", path, status=1).stderr
    assert f"\n{path}:21:5: the test `no deleting` expects deny (no_grant), but gets" in errors
    assert f"warning: {path}:4:5: the grant `issues.close` is shadowed" in errors
    assert f"warning: {path}:12:5: the grant `all` is very broad" in errors
    found = gateway.json("check", path, status=1)
    assert_has(found, valid=False, tests=3)
    assert_has(found["failed_tests"][0], line=21, test="no deleting",
               actual={"verdict": "allow", "code": None, "grant": "all", "rule": None})
    assert "1 of 3 tests failed" in gateway.run("mutate", path, status=2).stderr

    path.write_text("")
    assert "has no tests" in gateway.run("mutate", path, status=2).stderr
    assert "did you mean `mutate`?" in gateway.run("mutaet", status=2).stderr
    assert "did you mean `secret list`?" in gateway.run("secret", "lsit", status=2).stderr


def test_only_a_policy_that_allows_too_much_is_kept_out_of_force(gateway):
    allowed = grant("GET", path="/a")
    request = f"GET {allowed['origin']}/a"
    gateway.write_policy(allowed, tests=[{"request": request, "expect": "deny"}])
    assert "expects deny, but gets allow" in gateway.run("serve", status=1).stderr
    gateway.serve({**allowed, "expires": "2020-01-01"},
                  tests=[{"request": request, "expect": "allow"}])
    gateway.write_policy(allowed, tests=[{"request": request, "expect": "deny"}])
    assert "expects deny, but gets allow" in gateway.run("reload", status=1).stderr


GRANT = "grants: [{origin: 'https://a.test', path: /, methods: get, %s}]"
MISTAKES = [
    "grant: []",
    "grants: [{origin: 'https://a.test', path: /}]",
    "grants: [{origin: 'https://a.test', methods: GET}]",
    "grants: [{origin: a.test, path: /, methods: GET}]",
    "grants: [{origin: 'https://a.test', path: /a/*, methods: GET}]",
    "grants: [{origin: 'https://a.test', path: /, methods: [GTE]}]",
    *(GRANT % keys for keys in (
        "method: GET", "path_prefix: /", "body: json", "body: {type: xml}", "agents: []",
        "exception: maybe", "rate: {requests: 0, per_seconds: 1}", "expires: 01/02/2030",
        "response: {max_bytes: lots}", "body: {type: json, require: {path: $, op: is, value: 1}}")),
    "credentials: {a: {origins: 'https://a.test', inject: token}}",
    "credentials: {a: {origins: 'https://a.test', inject: bearer, secret: s}}",
    "credentials: {a: {inject: bearer}}",
    "firewall: {rules: [{tool_name_glob: a}]}",
    "firewall: {presets: [block_all]}",
    "tests: [{request: 'GET https://a.test'}]",
    "use: [{pack: github, access: admin}]",
]
ODD_BUT_VALID = [
    "", "grants:", "x-a: 1", "use: github", "grants: {origin: 'https://a.test', tunnel: 'yes'}",
    GRANT % "body: {type: JSON, max_bytes: 1.5 MiB}, rate: {requests: '5', per_seconds: 1}",
    "firewall: {presets: block_ssrf_egress, rules: {verdict: Deny, stage: '', label: null}}",
]


def test_the_schemas_are_current_and_agree_with_the_loader(gateway):
    validators = {}
    for name in ("policy", "settings"):
        text = gateway.run("schema", name).stdout
        assert text == (DOCS / f"{name}.schema.json").read_text(), "run scripts/write-schemas"
        jsonschema.Draft7Validator.check_schema(json.loads(text))
        validators[name] = jsonschema.Draft7Validator(json.loads(text))

    path = gateway.host.folder / "case.yaml"
    for text in MISTAKES + ODD_BUT_VALID:
        path.write_text(text)
        gateway.run("check", path, status=int(text in MISTAKES))
        assert validators["policy"].is_valid(as_json(text)) == (text not in MISTAKES), text
    assert not validators["settings"].is_valid({"limits": {"connections": "many"}})

    seen = set()
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for example in filter(None, map(as_json, examples(page))):
            for name, validator in validators.items():
                if any(key in example for key in validator.schema["properties"]):
                    validator.validate(example)
                    seen.add(name)
    assert seen == set(validators)

    made = gateway.host.folder / "made"
    gateway.run("init", "--dir", made)
    for name, file in (("policy", "policy.yaml"), ("settings", "lockgate.yaml")):
        text = (made / file).read_text()
        assert re.match(rf"# yaml-language-server: \$schema=/\S+/{name}.schema.json\n", text)
        validators[name].validate(as_json(text))
