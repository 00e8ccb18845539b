"""The appliance under QEMU, worked as an admin would: by its seed, its console and SSH."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from appliance import IMAGE
from appliance.site import LEASED

# Only a failing test waits this long.
BOOT_SECONDS, COMMAND_SECONDS = 900, 300

FIRMWARE = "/usr/share/OVMF/OVMF_CODE_4M.ms.fd"
VARIABLES = "/usr/share/OVMF/OVMF_VARS_4M.ms.fd"  # with Secure Boot on
# With programs at fixed addresses, the emulator need not translate them anew at each start.
FIXED_ADDRESSES = "io.systemd.credential:sysctl.extra=kernel.randomize_va_space=0"
VERDICT = re.compile(r"lockgate (ready|closed).*?\n\n", re.DOTALL)


def tool(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def wait_for(condition, seconds, explain):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.2)
    return value


class Machine:
    def __init__(self, site):
        self.site = site
        self.folder = site.hypervisor.folder
        self.state = self.folder / "state.qcow2"
        self.seed = self.folder / "seed.img"
        self.address = LEASED
        self.process = None
        self.verdict = None  # what the console said at the end of the last boot
        self._key = self.folder / "admin"
        self._session = None
        tool("qemu-img", "create", "-f", "qcow2", self.state, "1G")
        tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key)
        self.public_key = self._key.with_suffix(".pub").read_text().strip()

    @property
    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def convert(self, kind):
        """A new copy of the image, in that format."""
        tool("qemu-img", "convert", "-O", kind, IMAGE, copy := self.folder / f"image.{kind}")
        return copy

    def user_data(self, files):
        """JSON is YAML too."""
        return "#cloud-config\n" + json.dumps({
            "ssh_authorized_keys": [self.public_key],
            "write_files": [{"path": f"/etc/lockgate/seed/{name}", "content": text}
                            for name, text in files.items()]})

    def write_seed(self, label, files, as_cd=False):
        self.seed.unlink(missing_ok=True)
        tree = self.folder / label
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        if as_cd:  # as cloud-localds makes it
            tool("genisoimage", "-quiet", "-joliet", "-rock", "-volid", label, "-o", self.seed,
                 tree)
        else:
            tool("mkfs.vfat", "-C", "-n", label, self.seed, "1024")
            tool("mcopy", "-s", "-i", self.seed, *tree.iterdir(), "::")

    def start(self, image=IMAGE, uefi=False, tpm=False):
        """Always emulated: it is what every machine can do."""
        disks = [(image, ",readonly=on"), (self.state, ""), (self.seed, ",readonly=on")]
        words = ["-accel", "tcg", "-machine", "q35", "-m", "256", "-nodefaults", "-vga", "std",
                 "-display", "none", "-serial", "file:console", "-monitor", "stdio", "-no-reboot",
                 "-device", "virtio-rng-pci", "-smbios", f"type=11,value={FIXED_ADDRESSES}"]
        for number, tap in enumerate(self.site.taps):
            words += ["-netdev", f"tap,id=link{number},fd={tap.fileno()}", "-device",
                      f"virtio-net-pci,netdev=link{number},mac=52:54:00:00:00:0{number},romfile="]
        for number, (path, mode) in enumerate(disks):
            if path.exists():
                kind = path.suffix[1:].replace("img", "raw")
                words += ["-drive", f"if=none,id=disk{number},file={path},format={kind}{mode}",
                          "-device", f"virtio-blk-pci,drive=disk{number},bootindex={number}"]
        if uefi:
            words += ["-drive", f"if=pflash,format=raw,readonly=on,file={FIRMWARE}",
                      "-drive", f"if=pflash,format=raw,snapshot=on,file={VARIABLES}"]
        (self.folder / "console").write_text("")
        self._started_at = time.monotonic()
        self.process = self.site.hypervisor.start(
            "qemu-system-x86_64", *words, *(self._start_tpm() if tpm else ()),
            pass_fds=[tap.fileno() for tap in self.site.taps], stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL, environment={"TMPDIR": str(self.folder)})

    def _start_tpm(self):
        plug = self.folder / "tpm.sock"
        plug.unlink(missing_ok=True)
        self.site.hypervisor.start("swtpm", "socket", "--tpm2", "--terminate", "--tpmstate",
                                   f"dir={self.folder}", "--ctrl", f"type=unixio,path={plug}")
        wait_for(plug.exists, COMMAND_SECONDS, lambda: "swtpm did not start")
        return ["-chardev", f"socket,id=plug,path={plug}",
                "-tpmdev", "emulator,id=tpm,chardev=plug", "-device", "tpm-crb,tpmdev=tpm"]

    def wait_for_verdict(self):
        def find():
            assert (found := VERDICT.search(self.console)) or self.process.poll() is None, \
                f"the machine went off:\n{self.console}"
            return found

        self.verdict = wait_for(find, BOOT_SECONDS, lambda: f"no verdict:\n{self.console}")[0]
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        print(f"After {time.monotonic() - self._started_at:.0f} s, with",
              f"{sum(map(int, ticks)) / os.sysconf('SC_CLK_TCK'):.0f} s of CPU: {self.verdict}")
        return self.verdict

    def boot(self, **options):
        self.start(**options)
        return self.wait_for_verdict()

    def shown(self, heading):
        """What the console gave under a heading."""
        return re.findall(rf"^  {heading} +(.*)", self.verdict, re.MULTILINE)

    def kill(self):
        self._log_out()
        self.site.hypervisor.kill(self.process)

    def press_power_button(self):
        self._log_out()
        self.process.stdin.write(b"system_powerdown\n")
        self.process.stdin.flush()
        assert self.process.wait(COMMAND_SECONDS) == 0

    def _ssh(self, *words):
        """After the first contact, the host key must stay the same."""
        options = {"IdentityFile": self._key, "IdentitiesOnly": "yes", "BatchMode": "yes",
                   "UserKnownHostsFile": self.folder / "known_hosts", "HostKeyAlias": "gateway",
                   "StrictHostKeyChecking": "accept-new", "ControlPath": self.folder / "ssh.sock"}
        return ["ssh", "-F", "none", *(f"-o{key}={value}" for key, value in options.items()),
                f"root@{self.address}", *words]

    def _log_in(self):
        self._session = self.site.outside.start(*self._ssh("-M", "-N"))
        wait_for(lambda: (self.folder / "ssh.sock").exists() or self._session.poll() is not None,
                 COMMAND_SECONDS, lambda: "cannot log in")

    def _log_out(self):
        if self._session:
            self.site.outside.kill(self._session)
            (self.folder / "ssh.sock").unlink(missing_ok=True)
        self._session = None

    def forward(self, port):
        """Has that port of the outside host lead to the machine's loopback."""
        self.run("true")
        self.site.outside.run(*self._ssh("-O", "forward", "-L", f"{port}:127.0.0.1:{port}"))

    def run(self, script, input="", status=0):
        if not self._session:
            self._log_in()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.site.outside.start(*self._ssh(script), text=True, **pipes)
        output, errors = process.communicate(input, COMMAND_SECONDS)
        assert process.returncode == status, f"{script}:\n{output}{errors}"
        return output
