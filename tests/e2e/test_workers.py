"""Workers: links to storage, on a real SeaweedFS, and one worker in another's place."""

import datetime
import hashlib
import hmac
import json
import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from support import wait_for
from support.internet import ADDRESS, Internet
from support.jail import mounts
from support.system import CACHE

WEED = CACHE / "seaweedfs/bin/weed"
SECRET = "s3-real-secret-7c41d09e"
CURL = "curl -sS --path-as-is --max-time 200"
PRELUDE = f"""
ask() {{ {CURL} -X POST -H "Authorization: Bearer $GATELATCH_TOKEN" "$@"; }}
link() {{ ask "$GATELATCH_URL/storage/${{3:-files}}/$2?method=$1" | cut -d'"' -f4; }}
put() {{ printf %s "$2" >/tmp/file; {CURL} -fT /tmp/file "$(link PUT "$1" "$3")"; }}
get() {{ {CURL} "$(link GET "$1" "$2")"; }}
status() {{ "$@" -o /dev/null -w '%{{http_code}} %header{{gatelatch-reason}}'; }}
echo ready; while read -r line; do eval "$line" 2>&1 </dev/null; printf '\\nEND\\n'; done"""


def store(url, **more):
    return {"url": url, "bucket": "work", "accessKeyId": "KEYID", "secretFile": "keys/s3", **more}


STORES = {"files": store("http://127.0.0.1:8333"), "mock": store("https://api.test"),
          "secure": store("https://files.cdn.test:8443", region="eu-west-3")}


@pytest.fixture(scope="module")
def internet():
    made = Internet()
    (made.daemon.home / "keys/s3").write_text(f"\ufeff{SECRET}\r\n")
    made.daemon.edit_config({"storage": STORES})
    yield made
    assert SECRET not in made.daemon.log + json.dumps(made.daemon.records())
    made.finish()


@pytest.fixture(scope="module")
def seaweed(internet):
    if not WEED.exists():
        pytest.skip("SeaweedFS is missing; run scripts/deps test")
    folder = internet.folder / "weed"
    folder.mkdir()
    (folder / "server.pem").write_bytes((internet.folder / "server.pem").read_bytes())
    (folder / "s3.json").write_text(json.dumps({"identities": [{
        "name": "daemon", "credentials": [{"accessKey": "KEYID", "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write"]}]}))
    # It keeps sockets in /tmp, so it gets one of its own.
    script = (f"cd {folder} && mount --no-mtab -t tmpfs none /tmp && exec {WEED} server "
              "-dir=/proc/self/cwd -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false "
              "-master.raftHashicorp -master.volumeSizeLimitMB=2000 -volume.max=20 "
              "-volume.minFreeSpace=0 -volume.preStopSeconds=0 -s3 -s3.config=s3.json "
              "-s3.port.https=8443 -s3.cert.file=server.pem -s3.key.file=server.pem")
    with open(folder / "log", "w") as log, subprocess.Popen(
            [*internet.enter, "unshare", "--mount", "sh", "-c", script],
            stdout=log, stderr=log) as server:
        try:
            wait_for(lambda: subprocess.run(
                [*internet.enter, *CURL.split(), "-fT", folder / "s3.json",
                 presign("PUT", "http://127.0.0.1:8333/work/first")],
                capture_output=True).returncode == 0, "SeaweedFS to take a file")
            yield
        finally:
            server.kill()


def presign(method, url, age=0, secret=SECRET):
    """As another holder of the key would."""
    place = urlsplit(url)
    date = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=age)
    stamp, scope = f"{date:%Y%m%dT%H%M%SZ}", f"{date:%Y%m%d}/us-east-1/s3/aws4_request"
    query = (f"X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential={quote('KEYID/' + scope, '')}"
             f"&X-Amz-Date={stamp}&X-Amz-Expires=300&X-Amz-SignedHeaders=host")
    request = f"{method}\n{place.path}\n{query}\nhost:{place.netloc}\n\nhost\nUNSIGNED-PAYLOAD"
    text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    key = f"AWS4{secret}".encode()
    for part in *scope.split("/"), text:
        key = hmac.digest(key, part.encode(), "sha256")
    return f"{place.scheme}://{place.netloc}{place.path}?{query}&X-Amz-Signature={key.hex()}"


class Worker:
    """Runs each line that it is given, and returns the output."""

    def __init__(self, user, *flags, stores=STORES, **policy):
        self.process = user.start(PRELUDE, "--role", "viewer", *flags,
                                  policy={"storage": list(stores), **policy})

    def __call__(self, line):
        print(line, file=self.process.stdin, flush=True)
        lines = []
        while (answer := self.process.stdout.readline()) != "END\n":
            assert answer, self.process.stderr.read()
            lines.append(answer)
        return "".join(lines).strip()

    def status(self, url, flags=""):
        return self(f"status {CURL} {flags} '{url}'")


@pytest.mark.parametrize("name", ["files", "secure"])
def test_a_worker_keeps_a_file_without_the_key(admin, seaweed, name):
    worker = Worker(admin)
    assert worker(f"put out/a.txt hello {name}; get out/a.txt {name}") == "hello"
    assert worker(f'{CURL} -r 1-3 "$(link GET out/a.txt {name})"') == "ell"
    assert SECRET not in worker("env; cat /proc/self/environ")
    record = admin.egress(event="link", method="PUT")
    assert record["path"] == f"/work/root/{worker('echo $GATELATCH_SESSION')}/out/a.txt"
    assert record["rule"] == f"storage.{name}" and "Signature" not in json.dumps(record)


def test_a_link_lasts_five_minutes(admin):
    worker = Worker(admin)
    answer = json.loads(worker("ask $GATELATCH_URL/storage/mock/a?method=GET"))
    signed = re.search(r"X-Amz-Date=(\w+)", answer["url"])[1]
    assert (datetime.datetime.fromisoformat(answer["expiresAt"])
            - datetime.datetime.fromisoformat(signed)).total_seconds() == 300
    assert worker.status(presign("GET", answer["url"], age=100)) == "200"
    assert worker.status(presign("GET", answer["url"], age=301)) == "403 link_expired"


def test_only_a_workers_own_links_pass_whatever_else_is_allowed(admin):
    worker = Worker(admin, network={"allow": [{"host": "*"}, {"host": "api.test"}]})
    link, others = worker("link GET a mock"), Worker(admin)("link GET a mock")
    for url, flags in [
        (others, ""), (link, "-X PUT"), (link, "-X DELETE"), (link, "-I"), (link + "&acl", ""),
        (link.replace("/a?", "/b?"), ""), (link.replace("/a?", "/./a?"), ""),
        (link.replace("=300", "=900"), ""), (link.partition("?")[0], ""),
        ("https://api.test/work", ""), (presign("GET", link, secret="guess"), ""),
        (link.replace("https://api.test", "http://api.test:443"), ""),
        (link, "-H 'X-Amz-Copy-Source: /work/other'"),
    ]:
        assert worker.status(url, flags) == "403 bad_link", (url, flags)
    assert admin.internet.seen() == []
    assert worker.status(link, "-H 'Seaweed-Owner: x' -H 'If-Match: y' -H 'Cookie: z'") == "200"
    assert admin.internet.seen()[0]["headers"] == {"host": "api.test", "if-match": "y"}


def test_a_bad_request_for_a_link_is_told_why(admin):
    worker = Worker(admin, stores=["files"])
    for target, said in [
        ("files/../x?method=GET", '".."'), ("files/a/%2e%2e/x?method=GET", "no escapes"),
        ("files/é?method=PUT", "only letters"), ("files/a//b?method=PUT", "between its slashes"),
        (f"files/{'a/' * 300}a?method=PUT", "601 bytes"), ("files?method=PUT", "key is missing"),
        ("files/a?method=DELETE", "?method=PUT"), ("files/a", "?method=PUT"),
        ("mock/a?method=GET", "no such storage"),
    ]:
        assert said in worker(f"ask \"$GATELATCH_URL\"'/storage/{target}'"), target
    url = "$GATELATCH_URL/storage/files/a?method=GET"
    assert worker(f"status {CURL} {url}") == "405 bad_request"
    assert worker(f"status {CURL} -X POST {url}") == "401 bad_token"
    assert worker(f"(GATELATCH_TOKEN={admin.daemon.mint('viewer')}; status ask {url})") == (
        "401 bad_token")
    assert admin.daemon.records(kind="egress", event="link", session=admin.label) == []


def test_a_plain_store_adds_no_variable(admin):
    names = Worker(admin, stores=["files"])("env | cut -d= -f1").split()
    assert set(names) - {"PATH", "HOME", "PWD"} == {
        "GATELATCH_TOKEN", "GATELATCH_URL", "GATELATCH_SESSION"}


def test_a_rule_of_ones_own_caps_a_store_and_leads_nowhere_else(admin):
    rules = [{"host": "api.test", "storage": "mock", "maxSent": "2K"},
             {"host": "other.test", "storage": "mock"}]
    worker = Worker(admin, stores=["mock"], network={"allow": rules})
    link = worker("link PUT a mock")
    assert worker.status(link, "-T /usr/bin/sh") == "403 byte_cap"
    assert worker.status(link.replace("api.", "other."), "-X PUT") == "403 bad_link"


def test_a_jail_that_may_not_have_a_store_does_not_start(admin):
    def refusal(*flags, **policy):
        return admin.sh("true", flags=flags, policy=policy, status=125).stderr

    assert "--role" in refusal(storage=["files"])
    assert "add nope under `storage`" in refusal("--role", "viewer", storage=["nope"])
    assert "storage.files.agents" in refusal("--role", "viewer", "--label", "agent=other",
                                             storage=["files"])
    assert "add --role" in refusal("--session", "a")
    for session in "../x", "a/b", "", "a" * 65:
        assert "a session is 1 to 64" in refusal("--role", "viewer", "--session", session)
    key = admin.make("vault/key", SECRET)
    admin.daemon.edit_config({"storage": {"new": store("http://a.test", secretFile=str(key))}})
    assert "a storage key" in refusal(filesystem={"mounts": {"/v": {"source": str(key.parent)}}})
    admin.daemon.edit_config({"storage": {"new": None}})


def test_a_store_that_is_withdrawn_takes_no_more_links(admin):
    admin.daemon.edit_config({"storage": {"new": store("https://other.test")}})
    worker = Worker(admin, stores=["new"])
    link = worker("link GET a new")
    assert worker.status(link) == "200"
    admin.daemon.edit_config({"storage": {"new": None}})
    assert worker.status(link) == "403 bad_link"


def test_a_gibibyte_goes_up_in_flat_memory(admin, seaweed):
    def peak_mib():
        return sum(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
                   for name in ("core", "egress") for pid in admin.daemon.processes(name)) / 1024

    worker = Worker(admin)
    upload = f'truncate -s %s /tmp/big; status {CURL} -T /tmp/big "$(link PUT big)"'
    assert worker(upload % "16M") == "200"
    before = peak_mib()
    assert worker(upload % "1G") == "200"
    assert peak_mib() - before < 16
    assert "/1073741824" in worker(f'{CURL} -r 0-0 -D - -o /dev/null "$(link GET big)"')


def token_works(user, token):
    return subprocess.run(
        [*user.internet.enter, "curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "-H",
         f"Authorization: Bearer {token}", f"{user.daemon.http_url}/v1/models"],
        capture_output=True, text=True).stdout != "401"


def test_a_new_worker_finds_the_files_of_the_one_that_it_ends(admin, seaweed):
    first, bystander = Worker(admin), Worker(admin)
    session, token = first("put notes kept; echo $GATELATCH_SESSION $GATELATCH_TOKEN").split()
    assert token_works(admin, token)
    second = Worker(admin, "--session", session)
    assert not token_works(admin, token)
    assert second("echo $GATELATCH_SESSION; get notes") == f"{session}\nkept"
    assert first.process.wait(60) == 128 + signal.SIGTERM
    assert "NoSuchKey" in bystander("get notes")


def test_the_old_token_ends_though_its_worker_is_away(admin):
    first = Worker(admin, "--session", "away")
    token = first("echo $GATELATCH_TOKEN")
    first.process.send_signal(signal.SIGSTOP)
    admin.internet.restart()
    Worker(admin, "--session", "away")
    assert not token_works(admin, token)
    assert admin.daemon.wait_record(kind="token", event="expired", session="away")["user"]


def test_a_refused_launch_or_a_wrong_mount_leaves_the_old_worker_alone(admin):
    first = Worker(admin, "--session", "kept")
    for policy, said in [
        ({"network": {"allow": [{"host": ADDRESS, "credential": "nope"}]}}, "nope"),
        (mounts(data=("/no/such/folder", "ro")), "does not exist"),
    ]:
        assert said in admin.sh("true", flags=["--role", "viewer", "--session", "kept"],
                                policy=policy, status=125).stderr
        assert first.status(first("link GET a mock")) == "200"
    assert "/no/such/folder" in admin.wait_record(outcome="failed")["reason"]


@pytest.mark.skipif(os.geteuid() != 0, reason="a second user needs root")
def test_each_user_has_sessions_of_their_own(admin, net):
    admin.daemon.edit_policy({"workloads": {str(net.uid): {"roles": ["viewer"]}}})
    admin.daemon.cli("policy", "reload")
    first, second = Worker(admin, "--session", "same"), Worker(net, "--session", "same")
    link = first("link GET a mock")
    assert (first.status(link), second.status(link)) == ("200", "403 bad_link")
    admin.daemon.edit_config({"storage": {"mock": {"users": [0]}}})
    assert "storage.mock.users" in second("ask $GATELATCH_URL/storage/mock/a?method=GET")
    admin.daemon.edit_config({"storage": {"mock": {"users": None}}})
