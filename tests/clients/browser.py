"""Headless Chromium on the gateway's host. console/steps.js has what it can be told to do."""

import json
import select
import subprocess
from pathlib import Path

CONSOLE = "http://127.0.0.1:15080/"
DRIVER = Path(__file__).parent / "console/driver.js"
STEP_SECONDS = 100


class Browser:
    """Starts at once, so that it gets ready while the gateway does."""

    def __init__(self, host):
        self._process = host.start("node", DRIVER, CONSOLE, stdin=subprocess.PIPE, text=True,
                                   stdout=subprocess.PIPE, environment={"TMPDIR": str(host.folder)})

    def do(self, step, *arguments):
        """Returns what the step does. It fails, too, for any complaint of the browser's."""
        print(json.dumps([step, *arguments]), file=self._process.stdin, flush=True)
        assert select.select([self._process.stdout], [], [], STEP_SECONDS)[0], f"{step} hangs"
        answer = json.loads(self._process.stdout.readline() or '{"error": "the browser ended"}')
        assert "error" not in answer, f"{step}: {answer['error']}"
        return answer.get("result")

    def close(self):
        self._process.communicate(timeout=STEP_SECONDS)
