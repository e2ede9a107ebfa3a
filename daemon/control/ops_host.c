/* The daemon's side of `harden`, `doctor` and `upstream rotate`. */
#include "audit/redact.h"
#include "audit/store.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/json_path.h"
#include "base/scan.h"
#include "config/hardened.h"
#include "config/release.h"
#include "daemon/control/ops.h"
#include "daemon/upgrade.h"
#include "gateway/upstream.h"
#include "gateway/upstream/rotate.h"

#define DOCTOR_TABLE "doctor"
#define DOCTOR_KEY SLICE("last")
#define MAX_REPORT ((size_t)256 << 10)

static void
mark(struct op *op)
{
	autobuf struct buf members = { 0 };
	struct change change = { 0 };
	struct error err;

	if (!hardened_mark(daemon_of(op)->config->home, true, &err)) {
		op_fail(op, &err);
		return;
	}
	emit_str(&members, "event", "hardened");
	emit_str(&members, "user", op->user);
	change_record(&change, "daemon", buf_slice(&members));
	store_commit(daemon_of(op)->store, &change, op_end, op);
}

static json_t *
admin_devices(const json_t *paired)
{
	json_t *devices = json_array(), *device;
	size_t i;

	json_array_foreach (paired, i, device)
		if (json_has_str(json_object_get(device, "scopes"), "operator.admin"))
			json_array_append_new(
			    devices, json_pack("{ssss}", "id", json_get_str(device, "deviceId") ?: "",
			                       "name",
			                       json_get_str(device, "displayName")
			                           ?: json_get_str(device, "clientId") ?: "unnamed"));
	return devices;
}

static void
on_devices(void *ctx, const struct answer *answer)
{
	struct op *op = ctx;
	const struct daemon *daemon = daemon_of(op);
	struct error ignored;
	json_auto_t *payload =
	    answer->status == ANSWER_OK ? json_parse(answer->body, &ignored) : NULL;
	const json_t *paired = json_object_get(payload, "paired");

	op_done(op,
	        json_pack("{sosIsisbsbsbsososo*}", "release",
	                  json_text(release_in_hello(upstream_hello(daemon->upstream))), "uid",
	                  (json_int_t)geteuid(), "gatewayPort",
	                  (int)daemon->config->upstream.endpoint.port, "hardened",
	                  is_hardened(daemon->config), "pluginActive", daemon->judge.plugin_active,
	                  "gatewayJailed", upstream_is_jailed(daemon->upstream), "unknownMethods",
	                  upgrade_unknown_methods(daemon), "adminDevices", admin_devices(paired),
	                  "gatewayError",
	                  json_is_array(paired) ? NULL : json_text(slice_head(answer->body, 300))));
}

static void
facts(struct op *op)
{
	/* Without admin, the gateway may list only the caller's own device. */
	caller_call(
	    upstream_caller(daemon_of(op)->upstream),
	    (struct outcall){ "device.pair.list", SLICE("{}"), NATIVE_ADMIN, on_devices, op },
	    no_obstacle);
}

static bool
is_report(const json_t *report)
{
	const json_t *findings = json_object_get(report, "findings"), *each;
	size_t i;

	json_array_foreach (findings, i, each)
		if (!json_get_str(each, "id") || !json_get_str(each, "severity") ||
		    !json_get_str(each, "problem") || !json_get_str(each, "fix"))
			return false;
	return json_is_array(findings) && json_get_int(report, "version", 0) == 1 &&
	       json_is_boolean(json_object_get(report, "ok"));
}

static void
submit(struct op *op)
{
	json_t *report = json_object_get(op->params, "report");
	autobuf struct buf plain = { 0 };
	autobuf struct buf kept = { 0 };
	autobuf struct buf members = { 0 };
	struct change change = { 0 };
	struct error err;

	if (is_report(report)) {
		json_object_set_new(report, "user", json_text(slice_of(op->user)));
		json_object_set_new(report, "time", json_string(clock_format(clock_now()).text));
		json_append(&plain, report);
	}
	if (plain.len > MAX_REPORT || !scan_check(buf_slice(&plain), &err)) {
		error_as(&err, REASON_USAGE,
		         "`report` must be what `gatelatch doctor --json` prints");
		op_fail(op, &err);
		return;
	}
	redact_json(daemon_of(op)->redactor, &kept, buf_slice(&plain),
	            &(struct redaction){ .whole = true });
	emit_str(&members, "event", "doctor");
	emit_str(&members, "user", op->user);
	emit_raw(&members, "ok", scan_get(buf_slice(&kept), "ok"));
	emit_raw(&members, "findings", scan_get(buf_slice(&kept), "findings"));
	change_record(&change, "daemon", buf_slice(&members));
	change_put(&change, DOCTOR_TABLE, DOCTOR_KEY, buf_slice(&kept));
	store_commit(daemon_of(op)->store, &change, op_end, op);
}

static void
last_report(struct op *op)
{
	autobuf struct buf text = { 0 };
	bool found = false;
	struct error err;
	json_t *report = NULL;

	if (store_get(daemon_of(op)->store, DOCTOR_TABLE, DOCTOR_KEY, &text, &found, &err))
		report = found ? json_parse(buf_slice(&text), &err) : json_null();
	if (report)
		op_done(op, json_pack("{so}", "report", report));
	else
		op_fail(op, &err);
}

static void
rotate(struct op *op)
{
	upstream_rotate(daemon_of(op)->upstream, op->user, op_end, op);
}

const struct op_type host_ops[] = {
	{ "harden.mark", RIGHT_AGENT, mark },
	/* `doctor` runs as the gateway's user or as an admin, so each socket has these two. */
	{ "doctor.facts", RIGHT_AGENT, facts },
	{ "doctor.facts", RIGHT_ADMIN, facts },
	{ "doctor.submit", RIGHT_AGENT, submit },
	{ "doctor.submit", RIGHT_ADMIN, submit },
	{ "doctor.last", RIGHT_AUDIT, last_report },
	{ "upstream.rotate", RIGHT_ADMIN, rotate },
	{ 0 },
};
