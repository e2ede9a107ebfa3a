#include "jail/record.h"

#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/home.h"
#include "base/json_path.h"
#include "base/random.h"

#define PATIENCE_S 30
#define MAX_NAMES 200

char *
record_socket(const struct jail_request *request)
{
	return request->socket ? xstrdup(request->socket)
	                       : home_socket(request->home, AGENT_SOCKET);
}

void
record_init(struct record *record, const struct jail_request *request)
{
	*record = (struct record){
		.request = request,
		.socket = record_socket(request),
		.presence = RPC_CLOSED,
		.reports = RPC_CLOSED,
		.counts = json_pack("{s:{}, s:{}, s:{}}", "blocked", "limit", "path"),
	};
	random_name(record->id, sizeof(record->id));
}

void
record_close(struct record *record)
{
	rpc_close(&record->presence);
	rpc_close(&record->reports);
	json_decref(record->launch);
	json_decref(record->token);
	json_decref(record->egress);
	json_decref(record->counts);
	free(record->socket);
}

static void
show(const struct record *record, const json_t *event)
{
	if (record->request->on_event)
		record->request->on_event(record->request->event_ctx, event);
}

void
record_warn(const struct record *record, const char *text)
{
	json_auto_t *warning =
	    json_pack("{s:s, s:o}", "event", "warning", "text", json_text(slice_of(text)));

	show(record, warning);
}

static bool
dial(const struct record *record, struct rpc *rpc, struct error *err)
{
	struct timeval patience = { .tv_sec = PATIENCE_S };

	if (!rpc_open(rpc, record->socket, err))
		return false;
	setsockopt(rpc->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(rpc->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return true;
}

static json_t *
describe_mount(const struct jail_mount *mount)
{
	json_t *hidden = mount->hidden[0] ? json_array() : NULL;

	for (size_t i = 0; mount->hidden[i]; i++)
		json_array_append_new(hidden, json_text(slice_of(mount->hidden[i])));
	return json_pack("{s:o, s:o, s:s, s:o*}", "target", json_text(slice_of(mount->target)),
	                 "source", json_text(slice_of(mount->source)), "mode",
	                 mount_mode_names[mount->mode], "hidden", hidden);
}

static json_t *
describe_mounts(const struct jail_policy *policy)
{
	json_t *all = json_array();

	for (size_t i = 0; i < policy->mount_count; i++)
		if (policy->mounts[i].source)
			json_array_append_new(all, describe_mount(&policy->mounts[i]));
	return all;
}

static json_t *
describe(const struct record *record, json_t *limits, int landlock_abi)
{
	const struct jail_request *request = record->request;
	json_t *command = json_array();

	for (size_t i = 0; request->command[i]; i++)
		json_array_append_new(command, json_text(slice_of(request->command[i])));
	return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:i, s:I, s:O*, s:s*, s:s*}", "event",
	                 "launch", "jail", record->id, "command", command, "policy",
	                 json_text(slice_of(request->policy->name)), "policyText",
	                 json_text(buf_slice(&request->policy->text)), "mounts",
	                 describe_mounts(request->policy), "limits", limits, "landlockAbi",
	                 landlock_abi, "startedAt", (json_int_t)clock_now(), "labels",
	                 request->labels, "holds", request->hold, "joins", request->join);
}

/* With its session as a label, one query finds the records of all who had that session. */
static void
describe_worker(const struct record *record)
{
	json_t *labels = json_pack("{so}", "session", json_text(slice_of(record_session(record))));

	json_object_update(labels, record->request->labels);
	json_object_update_new(record->launch,
	                       json_pack("{sO so so sb}", "token", record->token, "role",
	                                 json_text(slice_of(record->request->role)), "labels",
	                                 labels, "fails", record->fails));
}

static bool
announce(struct record *record, struct error *err)
{
	if (dial(record, &record->presence, err) &&
	    rpc_send(&record->presence, "jail.launch", json_incref(record->launch), err))
		return true;
	rpc_close(&record->presence);
	return false;
}

bool
record_launch(struct record *record, json_t *limits, int landlock_abi, struct error *err)
{
	const struct jail_request *request = record->request;

	record->launch = describe(record, limits, landlock_abi);
	if (request->policy->allow.count > 0)
		json_object_set_new(record->launch, "allow",
		                    egress_rules_describe(&request->policy->allow));
	if (record->in_vm)
		json_object_update_new(
		    record->launch,
		    json_pack("{ss ss*}", "isolation", "vm", "accelerator", record->accelerator));
	if (request->gateway)
		json_object_set_new(record->launch, "serves", json_string("gateway"));
	if (record->token)
		describe_worker(record);
	/* The daemon can accept the second connection while the jail is built. */
	if (announce(record, err)) {
		dial(record, &record->reports, NULL);
		return true;
	}
	/* Only a daemon's absence is excused. One that answers is obeyed, in lockdown too. */
	if (strcmp(err->reason, REASON_NO_DAEMON) != 0)
		return false;
	record->unrecorded = request->unrecorded || request->policy->unrecorded;
	return record->unrecorded ||
	       error_as(err, REASON_NO_DAEMON,
	                "no daemon at %s can record this launch; start `gatelatch serve`, or pass "
	                "--unrecorded",
	                record->socket);
}

/* Takes bytes up to the next newline only: any left in a buffer would never wake a poll. */
static bool
read_toward_newline(int fd, struct buf *line)
{
	char seen[256];
	ssize_t len = TEMP_FAILURE_RETRY(recv(fd, seen, sizeof(seen), MSG_PEEK));
	size_t wanted = 0;

	while ((ssize_t)wanted < len && seen[wanted++] != '\n')
		continue;
	if (len <= 0 || recv(fd, seen, wanted, 0) != (ssize_t)wanted)
		return false;
	buf_add(line, slice_at(seen, wanted));
	return true;
}

static json_t *
next_line(const struct rpc *rpc, struct error *err)
{
	autobuf struct buf line = { 0 };

	while (read_toward_newline(rpc->fd, &line))
		if (slice_ends(buf_slice(&line), "\n"))
			return json_parse(buf_slice(&line), err);
	error_fill(err, REASON_NO_DAEMON, 0,
	           "the daemon did not answer; see whether `gatelatch serve` is running");
	return NULL;
}

static void
take_offer(struct record *record, json_t *egress)
{
	json_decref(record->egress);
	record->egress = json_incref(egress);
	/* For a later daemon, which gets it when the jail resumes. */
	if (json_object_get(egress, "sealed"))
		json_object_set(record->launch, "sealed", json_object_get(egress, "sealed"));
}

bool
record_await(struct record *record, struct error *err)
{
	if (!record->unrecorded) {
		json_auto_t *line = next_line(&record->presence, err);
		const char *refusal = json_get_str(json_object_get(line, "error"), "message");

		if (!line)
			return false;
		if (!json_is_true(json_object_get(json_object_get(line, "item"), "recorded")))
			return error_set(err, "%s",
			                 refusal ? refusal : "the daemon refused the launch");
		record->launched = true;
		take_offer(record, json_at(line, "item.egress"));
	}
	show(record, record->launch);
	return true;
}

bool
record_heed(struct record *record)
{
	struct error ignored;
	json_auto_t *line = next_line(&record->presence, &ignored);
	const json_t *item = json_object_get(line, "item");
	const char *refused = json_get_str(item, "refused");

	if (refused)
		record_warn(record, refused);
	if (!item) {
		rpc_close(&record->presence);
		rpc_close(&record->reports);
	}
	return json_is_true(json_object_get(item, "stop"));
}

static bool
resume(struct record *record, struct error *err)
{
	json_object_set_new(record->launch, "event", json_string("resume"));
	return announce(record, err);
}

void
record_tick(struct record *record)
{
	struct error ignored;

	if (record->launched && record->presence.fd < 0)
		resume(record, &ignored);
}

json_t *
record_call(struct record *record, const char *op, json_t *params, struct error *err)
{
	json_auto_t *owned = params;

	json_object_set_new(owned, "jail", json_string(record->id));
	if (record->reports.fd < 0 && !dial(record, &record->reports, err))
		return NULL;
	json_t *answer = rpc_call(&record->reports, op, TAKE(owned), err);

	if (!answer)
		rpc_close(&record->reports);
	return answer;
}

bool
record_change_rules(struct record *record, const struct jail_policy *policy, struct error *err)
{
	json_auto_t *change =
	    json_pack("{so so*}", "policyText", json_text(buf_slice(&policy->text)), "allow",
	              policy->allow.count > 0 ? egress_rules_describe(&policy->allow) : NULL);
	json_auto_t *answer = record_call(record, "jail.rules", json_incref(change), err);

	if (!answer)
		return false;
	json_object_del(record->launch, "allow");
	json_object_update(record->launch, change);
	take_offer(record, json_object_get(answer, "egress"));
	return true;
}

static bool
report(struct record *record, json_t *event, struct error *err)
{
	json_auto_t *answer = record_call(record, "jail.report", json_incref(event), err);

	return answer != NULL;
}

void
record_count(struct record *record, const char *event, const char *name, int64_t times,
             json_t *details)
{
	json_auto_t *owned = details;
	json_t *counts = json_object_get(record->counts, event);
	int64_t before = json_get_int(counts, name, 0);
	struct error ignored;

	if (before == 0 && json_object_size(counts) >= MAX_NAMES) {
		json_object_set_new(counts, "others",
		                    json_integer(json_get_int(counts, "others", 0) + 1));
		return;
	}
	json_object_set_new(counts, name, json_integer(before + times));
	if (before > 0)
		return;
	json_object_set_new(owned, "event", json_string(event));
	show(record, owned);
	/* If this is lost, the exit's counts still have it. */
	if (record->launched && record->presence.fd >= 0)
		report(record, owned, &ignored);
}

void
record_released(struct record *record, bool released)
{
	json_auto_t *event = json_pack("{ss}", "event", released ? "release" : "restore");
	struct error ignored;

	/* For a later daemon, which gets it when the jail resumes. */
	json_object_set_new(record->launch, "released", json_boolean(released));
	if (record->launched && record->presence.fd >= 0)
		report(record, event, &ignored);
}

/* A daemon that has just come back must learn of the jail before it can take its exit. */
static bool
be_present(struct record *record, struct error *err)
{
	char byte;

	while (record->presence.fd >= 0 &&
	       recv(record->presence.fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0)
		record_heed(record);
	if (record->presence.fd >= 0)
		return true;
	if (!resume(record, err))
		return false;
	json_auto_t *line = next_line(&record->presence, err);

	return line != NULL;
}

void
record_exit(struct record *record, json_t *details)
{
	json_auto_t *event = details;
	struct error err;

	if (!record->launched)
		return;
	json_object_set_new(event, "event", json_string("exit"));
	json_object_set(event, "blocked", json_object_get(record->counts, "blocked"));
	json_object_set(event, "limitsHit", json_object_get(record->counts, "limit"));
	if (record->request->trace)
		json_object_set(event, "paths", json_object_get(record->counts, "path"));
	if (be_present(record, &err) && report(record, event, &err)) {
		/* The command may have ended on a refusal that is still on its way here. */
		while (record->egress && record->presence.fd >= 0)
			record_heed(record);
		return;
	}
	error_prefix(&err, "the jail's exit is not on record");
	record_warn(record, err.text);
}
