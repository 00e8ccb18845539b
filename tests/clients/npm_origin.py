"""A registry of one npm package, as answers for the lab's origin."""

import hashlib
import io
import json
import tarfile

from lab.wire import response


def npm_package(manifest):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in ("package.json", json.dumps(manifest)), ("index.js", "exports.n = 42"):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def npm_routes(origin):
    """By path, for @acme/tool in the registry at `origin`/npm/."""
    manifest = {"name": "@acme/tool", "version": "1.0.0"}
    package, path = npm_package(manifest), "/npm/@acme/tool/-/tool-1.0.0.tgz"
    manifest["dist"] = {"tarball": origin + path, "shasum": hashlib.sha1(package).hexdigest()}
    versions = {"name": "@acme/tool", "dist-tags": {"latest": "1.0.0"},
                "versions": {"1.0.0": manifest}}
    return {path: response(200, package), "/npm/@acme%2ftool": response(
        200, json.dumps(versions), {"Content-Type": "application/json"})}
