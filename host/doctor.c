#include "host/doctor.h"

#include "base/clock.h"
#include "config/release.h"
#include "host/doctor/exam.h"

#define REPORT_VERSION 1
#define MAX_LISTED 12

void
exam_find(struct exam *exam, enum severity severity, const char *id, const char *fix,
          const char *format, ...)
{
	autobuf struct buf problem = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&problem, format, args);
	va_end(args);
	json_array_append_new(exam->findings, json_pack("{sssssoso}", "id", id, "severity",
	                                                severity == SERIOUS ? "serious" : "warning",
	                                                "problem", json_text(buf_slice(&problem)),
	                                                "fix", json_text(slice_of(fix))));
}

void
list_names(struct buf *out, const json_t *names)
{
	size_t count = json_array_size(names);

	for (size_t i = 0; i < count && i < MAX_LISTED; i++)
		buf_printf(out, "%s%.*s", i ? ", " : "",
		           SLICE_ARG(json_slice(json_array_get(names, i))));
	if (count > MAX_LISTED)
		buf_printf(out, " and %zu more", count - MAX_LISTED);
}

static void
check_daemon(struct exam *exam)
{
	const json_t *facts = exam->facts, *device;
	const json_t *unknown = json_object_get(facts, "unknownMethods");
	struct slice release = json_slice(json_object_get(facts, "release"));
	autobuf struct buf names = { 0 };
	size_t i;

	if (json_get_str(facts, "gatewayError"))
		exam_find(exam, SERIOUS, "gateway-unchecked",
		          "start the gateway, and run this again",
		          "the gateway's devices could not be checked: %s",
		          json_get_str(facts, "gatewayError"));
	if (!json_is_true(json_object_get(facts, "hardened")))
		exam_find(exam, SERIOUS, "not-hardened", "gatelatch harden",
		          "the daemon refuses agent turns, or with upstream.allowUnjailedTurns "
		          "starts them outside the jail");
	else if (!json_is_true(json_object_get(facts, "pluginActive")))
		exam_find(exam, SERIOUS, "plugin-inactive",
		          "restart the gateway, and look for \"gatelatch\" in its log",
		          "the plugin is not active, so nothing gates the agent's tools");
	if (!exam_is_jailed(exam))
		exam_find(
		    exam, SERIOUS, "gateway-unjailed",
		    "`gatelatch harden` for a service; else start it with `gatelatch gateway run`",
		    "the gateway, with its plugins and MCP servers, has all of its user's rights");
	json_array_foreach (json_object_get(facts, "adminDevices"), i, device)
		exam_find(exam, SERIOUS, "admin-device",
		          "`openclaw devices remove ID`, then enrol it with `gatelatch ui`",
		          "the paired device %s (%s) has an admin token of its own",
		          json_get_str(device, "id"), json_get_str(device, "name"));
	if (release.len > 0 && !release_find(release))
		exam_find(exam, WARNING, "unknown-release",
		          "upgrade gatelatch, or see what is new with `gatelatch policy compare`",
		          "gatelatch has not been tested with OpenClaw %.*s, and refuses what is "
		          "new in it",
		          SLICE_ARG(release));
	list_names(&names, unknown);
	if (json_array_size(unknown) > 0)
		exam_find(exam, WARNING, "unknown-methods",
		          "upgrade gatelatch, or list them with `gatelatch policy compare`",
		          "the catalog lacks these methods, so they are refused: %s",
		          buf_str(&names));
}

static json_t *
make_report(const json_t *findings, const char *path)
{
	json_t *serious = json_array(), *finding;
	json_auto_t *warnings = json_array();
	autofree char *user = site_user();
	size_t i;

	json_array_foreach (findings, i, finding)
		json_array_append(
		    strcmp(json_get_str(finding, "severity"), "serious") == 0 ? serious : warnings,
		    finding);

	bool ok = json_array_size(serious) == 0;

	json_array_extend(serious, warnings);
	return json_pack("{sisssososbso}", "version", REPORT_VERSION, "time",
	                 clock_format(clock_now()).text, "user", json_text(slice_of(user)),
	                 "openclawConfig", json_text(slice_of(path)), "ok", ok, "findings",
	                 serious);
}

json_t *
doctor_examine(const struct site *site, const char *openclaw_config)
{
	autofree char *path = site_openclaw_config(site, openclaw_config);
	struct error unread, unasked;
	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(path, &unread);
	json_auto_t *facts = site_call(site, "doctor.facts", NULL, &unasked);
	json_auto_t *findings = json_array();
	struct exam exam = { site, oc, facts, findings };

	if (oc) {
		check_access(&exam);
		check_tools(&exam);
		check_repositories(&exam);
	} else {
		exam_find(&exam, SERIOUS, "config-unchecked",
		          "run this as the gateway's user, or give --openclaw-config",
		          "OpenClaw's config could not be checked: %s", unread.text);
	}
	if (facts)
		check_daemon(&exam);
	else
		exam_find(&exam, SERIOUS, "daemon-unchecked", "gatelatch serve",
		          "the plugin, devices and methods could not be checked: %s", unasked.text);
	check_listener(&exam);
	check_modes(&exam);
	check_kernel(&exam);
	return make_report(findings, path);
}

bool
doctor_submit(const struct site *site, json_t *report, struct error *err)
{
	json_auto_t *params = json_pack("{sO}", "report", report);
	json_auto_t *result = site_call(site, "doctor.submit", params, err);

	return result != NULL;
}
