"""The package's service, seen from inside a guest of scripts/boot."""

import os
import pwd
from pathlib import Path

import yaml

from .system import Server, answers, listens, merged, run, wait_for

PACKAGE = "/srv/gatelatch.deb"
STATE = Path("/var/lib/gatelatch")
PROFILE = Path("/etc/apparmor.d/gatelatch-jail")
ADDRESS = "127.0.0.1:18600"


def sudo(user, *words, **options):
    return run("sudo", "-u", user, *words, cwd="/", **options)


def cli(user, *args, **options):
    return sudo(user, "gatelatch", *args, **options)


def apt(*args):
    return run("apt-get", "-y", *args, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def systemctl(verb, *flags, **options):
    return run("systemctl", verb, *flags, "gatelatch", **options)


def unit(name):
    return systemctl("show", "--value", "--property", name).stdout.strip()


def records(**members):
    return [record for record in cli("alice", "audit", "export").lines
            if members.items() <= record.items()]


def priority(text):
    """That of the service's last line with this text, once the journal has one."""
    def lines():
        return [line for line in run("journalctl", "-b", "-u", "gatelatch", "-o", "json").lines
                if text in line["MESSAGE"]]

    return int(wait_for(lines, f"the journal to say: {text}")[-1]["PRIORITY"])


def edit(name, patch):
    path = STATE / name
    path.write_text(yaml.safe_dump(merged(yaml.safe_load(path.read_text()), patch)))


def wait_ready():
    wait_for(lambda: answers(f"http://{ADDRESS}/gatelatch/readyz"), "the daemon to be ready")


def start_gateway(user):
    """The stand-in, as that user, on OpenClaw's usual port."""
    account = pwd.getpwnam(user)
    script = ("import signal, sys; from support import StandIn; "
              "StandIn(sys.argv[1], {'gateway': {'port': 18789}}).start(); signal.pause()")
    server = Server(["python3", "-c", script, f"{account.pw_dir}/.openclaw"],
                    f"/run/{user}.log", cwd=Path(__file__).parents[1], user=account.pw_uid,
                    group=account.pw_gid, extra_groups=[])
    server.wait_until(lambda: listens(18789), "the stand-in listened")
    return server


def jails_label():
    """What AppArmor calls a command in a jail."""
    return cli("openclaw", "jail", "run", "--", "cat", "/proc/self/attr/apparmor/current").stdout
