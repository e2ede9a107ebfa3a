"""The config, which is the real file openclaw.json. No schema is checked."""

import hashlib
import json
import re

from ..gateway import parse_json5
from .method import Failure, method, now

REDACTED = "__OPENCLAW_REDACTED__"
SECRET_KEY = re.compile(r"(token|password|secret|apikey)$", re.IGNORECASE)


def redacted(value, key=""):
    if isinstance(value, dict):
        return {name: redacted(member, name) for name, member in value.items()}
    if isinstance(value, list):
        return [redacted(item) for item in value]
    return REDACTED if isinstance(value, str) and SECRET_KEY.search(key) else value


def restored(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: restored(member, old.get(name)) for name, member in new.items()}
    return old if new == REDACTED else new


def has_ids(items):
    return bool(items) and all(isinstance(item, dict) and "id" in item for item in items)


def patched(old, patch, replace, path=""):
    if isinstance(patch, dict):
        new = dict(old) if isinstance(old, dict) else {}
        for key, value in patch.items():
            new[key] = patched(new.get(key), value, replace, f"{path}.{key}".lstrip("."))
            if value is None:
                del new[key]
        return new
    if not isinstance(old, list) or path in replace:
        return patch
    if isinstance(patch, list) and has_ids(old) and has_ids(patch):
        items = {item["id"]: item for item in old}
        for item in patch:
            items[item["id"]] = patched(items.get(item["id"]), item, replace, path + "[]")
        return list(items.values())
    if any(item not in (patch if isinstance(patch, list) else []) for item in old):
        raise Failure(f"config.patch would remove entries from array path(s): {path}.")
    return patch


def keyed(data):
    return "hmac-sha256:v1:" + hashlib.sha256(data).hexdigest()[:43]


def current_hash(gateway):
    return keyed(gateway.config_path.read_bytes())


def submitted(request):
    if "baseHash" not in request.params:
        raise Failure("config base hash required; re-run config.get and retry with baseHash")
    if request.params["baseHash"] != current_hash(request.gateway):
        raise Failure("config changed since last load; re-run config.get and retry")
    try:
        return parse_json5(request.params["raw"])
    except ValueError as error:
        raise Failure(str(error)) from None


def write(request, config):
    gateway, token = request.gateway, request.gateway.token
    gateway.write_config(restored(config, gateway.config))
    head = {"path": str(gateway.config_path), "hash": current_hash(gateway)}
    gateway.emit("config.changed", {**head, "ts": now()})
    request.answer({"ok": True, **head, "config": redacted(gateway.config)})
    if gateway.token != token:
        gateway.drop(4001, "gateway auth changed")


@method("config.get", "read")
def get_config(request):
    config = redacted(request.gateway.config)
    return {"path": str(request.gateway.config_path), "exists": True, "valid": True,
            "raw": json.dumps(config, indent=2) + "\n", "hash": current_hash(request.gateway),
            **dict.fromkeys(("parsed", "sourceConfig", "resolved", "config"), config),
            **dict.fromkeys(("configRevisionHash", "appliedConfigHash"),
                            keyed(json.dumps(request.gateway.config, sort_keys=True).encode())),
            "issues": [], "warnings": []}


@method("config.patch", "admin", "raw")
def patch_config(request):
    replace = request.params.get("replacePaths", [])
    write(request, patched(request.gateway.config, submitted(request), replace))


@method("config.set", "admin", "raw")
@method("config.apply", "admin", "raw")
def set_config(request):
    write(request, submitted(request))
