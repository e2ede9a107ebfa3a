"""A scratch copy of this machine: a mount namespace whose changes are gone when it ends."""

import subprocess
from pathlib import Path

from .system import run

# With /run and /sys empty, a package's scripts reach neither systemd nor AppArmor.
SETUP = """
mount -t tmpfs none "$0"
for folder in usr etc var; do
    mkdir "$0/$folder" "$0/$folder.work"
    chmod 755 "$0/$folder"
    mount -t overlay none -o "lowerdir=/$folder,upperdir=$0/$folder,workdir=$0/$folder.work" \
        "/$folder"
done
for folder in /run /sys /srv; do
    mount -t tmpfs -o mode=755 none "$folder"
done
echo ready
read -r _
"""


class Machine:
    """It shares the network, and the temporary folder."""

    def __init__(self, folder):
        Path(folder).mkdir()
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--propagation", "private", "sh", "-ec", SETUP, folder],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"ready\n", "the overlays could not be mounted"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def path(self, path):
        return Path(f"/proc/{self._holder.pid}/root{path}")

    def argv(self, user, *words, **variables):
        variables = {"PATH": "/srv/node/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8",
                     # Node would look for this where it was installed, in another user's home.
                     "OPENSSL_CONF": "/dev/null", **variables}
        return ["nsenter", "--mount", "--target", self._holder.pid, "setpriv", "--reset-env",
                "--init-groups", "--reuid", user, "--regid", user, "env",
                *(f"{name}={value}" for name, value in variables.items()), *words]

    def run(self, user, *words, **options):
        return run(*self.argv(user, *words), **options)

    def lend(self, source, target):
        self.run("root", "mount", "--mkdir", "--bind", "-o", "ro", source, target)

    def hide(self, folder):
        self.run("root", "mount", "-t", "tmpfs", "none", folder)
