"""Stock clients besides the Control UI, against the real gateway."""

from pathlib import Path

from support import openclaw as install
from support import run
from support.model import say

OPENAI_CLIENT = Path(install.__file__).with_name("openai_client.mjs")


def test_the_openai_package_chats_and_streams_with_an_api_key(agent):
    daemon = agent.daemon

    def talk(key):
        env = install.environment(daemon.folder, OPENAI_API_KEY=key["token"],
                                  OPENAI_BASE_URL=f"{daemon.http_url}/v1")
        # OpenClaw depends on the package, so it is installed already.
        return run("node", OPENAI_CLIENT, install.MODULES, plain.message, streamed.message,
                   env=env).json

    key = daemon.cli("token", "mint", "--subject", "webui", "--role", "api", "--api-key",
                     "--json").json
    plain, streamed = agent.model.script(say("Ahoy.")), agent.model.script(say("Avast."))
    got = talk(key)
    assert got == {"models": got.get("models"), "plain": "Ahoy.", "streamed": "Avast."}
    assert "openclaw" in got["models"]
    assert "like a pirate" in plain.prompt and "like a pirate" in streamed.prompt

    daemon.cli("token", "revoke", key["id"])
    got = talk(key)
    assert got["error"] == "AuthenticationError" and "was revoked" in got["message"]


def test_status_uses_the_lent_token_where_the_config_has_the_gateways_own(daemon, openclaw):
    shown = daemon.cli("exec", "--role", "viewer", "--", install.PROGRAM, "status",
                       env=openclaw.env)
    assert "not a gatelatch token" not in shown.stdout + shown.stderr
    daemon.wait_record(kind="connect", subject="exec")
    assert daemon.records(reason="token_invalid") == []
