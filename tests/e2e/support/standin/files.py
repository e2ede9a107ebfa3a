"""Agents and their persona files, which are real files in the workspace."""

import hashlib

from .method import Failure, agent_id, method

NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md")


def agents(gateway):
    return list(gateway.config.get("agents", {}).get("entries") or ["main"])


def locate(request):
    agent = agent_id(request.params["agentId"])
    if agent not in agents(request.gateway):
        raise Failure(f'agent "{agent}" not found')
    workspace = request.gateway.workspace
    if agent != "main":
        workspace = workspace.with_name(f"workspace-{agent}")
    return workspace, {"agentId": agent, "workspace": str(workspace)}


def named_file(request, workspace):
    if (name := request.params["name"].strip().strip("\ufeff")) not in NAMES:
        raise Failure(f'unsupported file "{name}"')
    return workspace / name


def describe(path):
    entry = {"name": path.name, "path": str(path), "missing": not path.exists()}
    if path.exists():
        entry.update(size=path.stat().st_size, updatedAtMs=int(path.stat().st_mtime * 1000))
    return entry


def read(path):
    if not path.exists():
        return describe(path)
    data = path.read_bytes()
    return {**describe(path), "hash": hashlib.sha256(data).hexdigest(),
            "content": data.decode(errors="replace")}


@method("agents.list", "read")
def list_agents(request):
    return {"defaultId": "main", "mainKey": "main", "scope": "per-sender",
            "agents": [{"id": agent} for agent in agents(request.gateway)]}


@method("agents.files.list", "read", "agentId")
def list_files(request):
    workspace, head = locate(request)
    listed = [name for name in NAMES if name != "IDENTITY.md"]
    return {**head, "files": [describe(workspace / name) for name in listed]}


@method("agents.files.get", "read", "agentId", "name")
def get_file(request):
    workspace, head = locate(request)
    return {**head, "file": read(named_file(request, workspace))}


@method("agents.files.set", "admin", "agentId", "name", "content")
def set_file(request):
    workspace, head = locate(request)
    path = named_file(request, workspace)
    current = read(path).get("hash")
    if request.params.get("expectedHash", current) != current:
        raise Failure(f'agent file "{path.name}" changed since it was read', details={
            "type": "agent_file_conflict", "name": path.name,
            **({"currentHash": current} if current else {})})
    workspace.mkdir(exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_bytes(request.params["content"].encode(errors="replace"))
    draft.replace(path)
    return {"ok": True, **head, "file": read(path)}


def entries(workspace, folder):
    return [{"path": str(path.relative_to(workspace)), "name": path.name,
             "updatedAtMs": path.stat().st_mtime_ns // 10**6,
             **({"kind": "directory"} if path.is_dir()
                else {"kind": "file", "size": path.stat().st_size})}
            for path in sorted((workspace / folder).iterdir()) if not path.is_symlink()]


@method("agents.workspace.list", "read", "agentId")
def list_folder(request):
    workspace, head = locate(request)
    folder, offset = request.params.get("path", ""), request.params.get("offset", 0)
    if not (workspace / folder).is_dir():
        raise Failure("workspace directory not found", details={"type": "workspace_path_not_found"})
    found = entries(workspace, folder)
    return {"agentId": head["agentId"], "path": folder, "offset": offset,
            "totalEntries": len(found),
            "entries": found[offset:offset + request.params.get("limit", 250)]}


@method("agents.workspace.get", "read", "agentId", "path")
def get_any_file(request):
    workspace, head = locate(request)
    try:
        text = (workspace / request.params["path"]).read_bytes().decode()
    except FileNotFoundError:
        raise Failure("workspace file not found", details={"type": "workspace_file_not_found"})
    except UnicodeError:
        raise Failure("workspace file is not UTF-8 text or a supported image",
                      details={"type": "workspace_file_unsupported"})
    return {"agentId": head["agentId"], "file": {"encoding": "utf8", "content": text}}
