#include "host/doctor.h"

#include <stdio.h>

#include "cli/cli.h"

static void
print_findings(const json_t *findings)
{
	json_t *each;
	size_t i;

	json_array_foreach (findings, i, each) {
		cli_print("%-8s %s", json_get_str(each, "severity"),
		          json_string_value(json_object_get(each, "problem")));
		cli_print("         fix: %s", json_string_value(json_object_get(each, "fix")));
	}
	fflush(stdout);
}

static bool
run(struct cli *cli, struct error *err)
{
	CLEANUP(site_close) struct site site = { 0 };

	if (!site_open(&site, cli->home, err))
		return false;

	json_auto_t *report = doctor_examine(&site, cli_value(cli, "openclaw-config"));
	bool ok = json_is_true(json_object_get(report, "ok"));

	if (cli->json)
		cli_print_json(report);
	else
		print_findings(json_object_get(report, "findings"));
	if (!doctor_submit(&site, report, err) && strcmp(err->reason, REASON_NO_DAEMON) != 0)
		cli_say("The daemon did not keep this report: %s", err->text);
	if (ok && !cli->json)
		cli_say("Found nothing serious.");
	cli->status = !ok;
	return true;
}

static const struct flag flags[] = {
	{ "openclaw-config", "FILE", "OpenClaw's config, if not the one that init found" },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Report each way round gatelatch that is still open, with its fix",
	.flags = flags,
	.run = run,
};
