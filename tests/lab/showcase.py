"""A moment in the life of two agents, for the picture that scripts/screenshot takes."""

import contextlib
import datetime
import json
import sys

from clients.browser import Browser
from lab.api import Api
from lab.lab import Lab
from lab.policy import grant
from lab.waiting import wait_until

BILLING, TRACKER, DEPLOY = (f"https://{name}.example.test" for name in ("billing", "git", "deploy"))
JSON = {"Content-Type": "application/json"}
UPDATE = "/v1/subscriptions/update"


def in_days(days):
    return str(datetime.date.today() + datetime.timedelta(days))


POLICY = {
    "agents": {"builder": {"interface": "tap1"}, "support": {"interface": "tap2"}},
    "credentials": {
        "billing": {"label": "the billing key", "account": "acme-production",
                    "owner": "finance", "expires": in_days(9)},
        "git": {"label": "the Git token", "account": "acme", "owner": "platform",
                "expires": in_days(200)},
        "deploy": {"label": "the deploy key", "account": "eu-cluster", "owner": "platform"},
    },
}
GRANTS = [
    grant(name="billing.read", credential="billing", origin=BILLING, path_prefix="/v1/"),
    grant("POST", name="billing.update", credential="billing", origin=BILLING, path=UPDATE,
          approval="per_call",
          body={"type": "json", "fields": {"allow": ["operation", "customer", "seats", "note"]}}),
    grant(name="git.read", credential="git", origin=TRACKER, path_prefix="/repos/acme/"),
    grant("DELETE", name="git.delete_branch", credential="git", origin=TRACKER,
          path="/repos/acme/{repo}/branches/{branch}", approval="per_call"),
    grant("POST", name="deploy.release", credential="deploy", origin=DEPLOY, path="/v2/releases",
          approval="session", body={"type": "json", "fields": {"allow": ["service", "version"]}}),
]


def pending(gateway):
    return {approval["id"] for approval in Api(gateway).get("approvals?state=pending")}


def hold(lab, agent, origin, method, path, body=None):
    """Sends a request that needs approval. Returns its connection and the approval's id."""
    earlier = pending(lab.gateway)
    connection = agent.connect(origin)
    connection.send_request(method, path, body and JSON, body and json.dumps(body))
    [approval] = wait_until(lambda: pending(lab.gateway) - earlier, "the request is held")
    return connection, approval


def fill_inbox(lab):
    builder, support = lab.agent, lab.other_agent
    change = {"operation": "reduce_seats", "customer": "cus_4182", "seats": 40}
    connection, approval = hold(lab, support, BILLING, "POST", UPDATE, change)
    lab.gateway.run("approvals", "approve", approval)
    assert connection.read_reply().status == 200

    hold(lab, support, BILLING, "POST", UPDATE,
         change | {"seats": 4, "note": "As agreed\u202e"})
    hold(lab, builder, DEPLOY, "POST", "/v2/releases", {"service": "checkout", "version": "2.14.0"})
    hold(lab, builder, TRACKER, "DELETE", "/repos/acme/checkout/branches/release-2.13")


def main(path):
    with Lab() as lab, contextlib.closing(Browser(lab.gateway.host)) as browser:
        lab.gateway.serve(*GRANTS, **POLICY)
        fill_inbox(lab)
        browser.do("load")
        browser.do("signIn", Api(lab.gateway).token)
        browser.do("open", "approvals")
        browser.do("awaitButtons")
        browser.do("photograph", path)


if __name__ == "__main__":
    main(sys.argv[1])
