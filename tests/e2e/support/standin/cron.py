"""Jobs. They are kept, and never run."""

import hashlib
import json
import uuid

from ..system import merged
from .method import Failure, agent_id, method, now


def revision(job):
    definition = {key: value for key, value in job.items() if key not in ("state", "updatedAtMs")}
    return "sha256:" + hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()


def shown(job):
    return {**job, "configRevision": revision(job)}


def find(request):
    id = request.params.get("id", request.params.get("jobId"))
    if id not in request.gateway.jobs:
        raise Failure(f"Automation not found: {id}.",
                      details={"code": "CRON_JOB_NOT_FOUND", "jobId": id})
    return request.gateway.jobs[id]


def save(gateway, job, action):
    for part in "schedule", "payload":
        job[part] = {**job[part], "kind": job[part]["kind"].strip()}
        if job[part]["kind"].lower() in ("command", "script", "every", "cron", "at", "stream"):
            job[part]["kind"] = job[part]["kind"].lower()
    if job.get("agentId"):
        job["agentId"] = agent_id(job["agentId"])
    job["updatedAtMs"] = now()
    gateway.jobs[job["id"]] = job
    gateway.emit("cron", {"jobId": job["id"], "action": action, "job": job})
    return shown(job)


@method("cron.status", "read")
def status(request):
    return {"enabled": True, "jobs": len(request.gateway.jobs)}


@method("cron.list", "read")
def list_jobs(request):
    params = request.params
    everything = params.get("includeDisabled") or params.get("enabled") == "all"
    jobs = [job for job in request.gateway.jobs.values() if everything or job["enabled"]]
    offset, limit = params.get("offset", 0), min(params.get("limit", 200), 200)
    more = offset + limit < len(jobs)
    return {"jobs": [shown(job) for job in jobs[offset:offset + limit]], "total": len(jobs),
            "offset": offset, "limit": limit, "hasMore": more,
            "nextOffset": offset + limit if more else None}


@method("cron.get", "read")
def get_job(request):
    return shown(find(request))


@method("cron.runs", "read")
def list_runs(request):
    return {"entries": [], "total": 0}


@method("cron.add", "admin", "schedule", "payload")
def add_job(request):
    key = request.params.get("declarationKey")
    declared = [id for id, job in request.gateway.jobs.items()
                if key and job.get("declarationKey") == key]
    job = save(request.gateway, {
        "id": declared[0] if declared else str(uuid.uuid4()), "name": "job", "enabled": True,
        "createdAtMs": now(), "sessionTarget": "isolated", "wakeMode": "now", "state": {},
        **request.params}, "updated" if declared else "added")
    return {"created": not declared, "job": job} if key else job


@method("cron.update", "admin", "patch")
def update_job(request):
    job, patch = find(request), request.params["patch"]
    if (expected := request.params.get("expectedConfigRevision", revision(job))) != revision(job):
        raise Failure("cron job definition no longer matches the loaded version", details={
            "code": "CRON_JOB_CHANGED", "expectedConfigRevision": expected,
            "actualConfigRevision": revision(job)})
    replaced = [part for part in ("schedule", "payload")
                if patch.get(part, {}).get("kind", job[part]["kind"]) != job[part]["kind"]]
    kept = {key: value for key, value in job.items() if key not in replaced}
    return save(request.gateway, merged(kept, patch), "updated")


@method("cron.run", "admin")
def run_job(request):
    return {"ok": True, "enqueued": True, "runId": f"manual:{find(request)['id']}:{now()}:1"}


@method("cron.remove", "admin")
def remove_job(request):
    job = request.gateway.jobs.pop(find(request)["id"])
    request.gateway.emit("cron", {"jobId": job["id"], "action": "removed", "job": job})
    return {"ok": True, "removed": True}
