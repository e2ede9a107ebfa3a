#include <stdio.h>

#include "base/home.h"
#include "cli/cli.h"
#include "history/note.h"
#include "host/harden.h"
#include "host/site.h"

static bool
alike(const json_t *a, const json_t *b)
{
	return json_equal(json_object_get(a, "why"), json_object_get(b, "why")) &&
	       json_equal(json_object_get(a, "fix"), json_object_get(b, "fix"));
}

/* Neighbours with one cause and one cure share a paragraph. */
static void
say_list(const char *heading, const json_t *list)
{
	autobuf struct buf names = { 0 };
	json_t *entry;
	size_t i;

	if (json_array_size(list) > 0)
		fprintf(stderr, "\n%s\n", heading);
	json_array_foreach (list, i, entry) {
		buf_printf(&names, "%s%s", names.len ? ", " : "", json_get_str(entry, "name"));
		if (alike(entry, json_array_get(list, i + 1)))
			continue;
		cli_say("  %s: %s", json_get_str(entry, "kind"), buf_str(&names));
		cli_say("      why: %s", json_get_str(entry, "why"));
		cli_say("      fix: %s", json_get_str(entry, "fix"));
		buf_truncate(&names, 0);
	}
}

static void
show(const struct harden_plan *plan)
{
	autobuf struct buf diff = { 0 };
	struct slice rest = buf_slice(&plan->diff), line;

	say_list("gatelatch cannot jail:", plan->blockers);
	if (plan->diff.len == 0)
		return;
	buf_printf(&diff, "--- %s\n+++ %s", plan->oc->path, plan->oc->path);
	while (slice_split(&rest, '\n', &line))
		buf_printf(&diff, "\n%.*s", (int)(line.len - slice_ends(line, "\r")), line.ptr);
	cli_show(buf_slice(&diff));
	say_list("The agent will lose:", plan->losses);
}

static void
print_report(const struct harden_plan *plan, bool written)
{
	json_auto_t *report = json_pack(
	    "{sosbsbsosO*sO*}", "openclawConfig", json_text(slice_of(plan->oc->path)), "changes",
	    plan->diff.len > 0, "written", written, "diff", json_text(buf_slice(&plan->diff)),
	    "losses", plan->losses, "blockers", plan->blockers);

	if (written && !plan->undo)
		json_object_set_new(report, "backup",
		                    json_sprintf("%s" HARDEN_BACKUP, plan->oc->path));
	cli_print_json(report);
}

static bool
plan_hardening(struct harden_plan *plan, const struct openclaw *oc, const struct site *site,
               struct error *err)
{
	autofree char *plugin = home_installed("share/gatelatch/plugin", err);
	autofree char *launcher = home_installed("bin/gatelatch-jail", err);

	if (!plugin || !launcher)
		return false;
	if (access(plugin, R_OK | X_OK) != 0)
		return error_sys(err, "this install lacks its plugin, %s", plugin);
	if (access(launcher, X_OK) != 0)
		return error_sys(err, "this install lacks its launcher, %s", launcher);
	return harden_plan(plan, oc, &(struct plugin_paths){ plugin, launcher, site->agent_socket },
	                   err);
}

static bool
carry_out(const struct harden_plan *plan, const struct site *site, struct error *err)
{
	CLEANUP(openclaw_cleanup)
	struct openclaw *next = openclaw_parse(plan->oc->path, buf_slice(&plan->text), err);
	autofree char *user = site_user();

	if (!next)
		return false;
	if (site->config &&
	    !note_leave(site->config->home, user, plan->oc->config, next->config, err))
		return false;
	return keys_store(plan->moves, site->config, err) && harden_apply(plan, err);
}

static void
tell_moves(const json_t *moves)
{
	json_t *move;
	size_t i;

	json_array_foreach (moves, i, move)
		cli_say(
		    "The key of %s is now a credential. Restart the daemon, and add to the jail "
		    "policy's network.allow: {host: \"%s\", ports: [%d], credential: %s}",
		    json_get_str(move, "skill"), json_get_str(move, "host"),
		    (int)json_get_int(move, "port", 0), json_get_str(move, "skill"));
}

static void
tell(const struct harden_plan *plan, bool written)
{
	if (!written) {
		cli_say("%s is %s; nothing to change.", plan->oc->path,
		        plan->undo ? "not hardened" : "already hardened");
	} else if (plan->undo) {
		cli_say("Undone. The agent's tools run on the host again.");
	} else {
		cli_say("Hardened; the old file is %s" HARDEN_BACKUP ".", plan->oc->path);
		cli_say("A running gateway reloads it within a minute. Then check with: gatelatch "
		        "doctor");
	}
}

static bool
change(struct cli *cli, const struct harden_plan *plan, const struct site *site, struct error *err)
{
	bool blocked = json_array_size(plan->blockers) > 0, dry_run = cli_has(cli, "dry-run");
	bool writes = plan->diff.len > 0 && !dry_run;

	if (!cli->json)
		show(plan);
	if (writes && !(cli_confirm(cli, "Make this change?", err) && carry_out(plan, site, err)))
		return false;
	if (cli->json)
		print_report(plan, writes);
	else if (!blocked && (writes || plan->diff.len == 0))
		tell(plan, writes);
	if (writes)
		tell_moves(plan->moves);
	if (blocked)
		return error_set(err, "%s was left alone; fix the above, and run this again",
		                 plan->oc->path);
	return dry_run || site_mark(site, !plan->undo, err);
}

static bool
mark(const struct cli *cli, const struct site *site, bool hardened, struct error *err)
{
	json_auto_t *report = json_pack("{sb}", "hardened", hardened);

	if (!cli_has(cli, "dry-run") && !site_mark(site, hardened, err))
		return false;
	if (cli->json)
		cli_print_json(report);
	return true;
}

static bool
run(struct cli *cli, struct error *err)
{
	CLEANUP(site_close) struct site site = { 0 };
	bool undo = cli_has(cli, "undo");

	if (!site_open(&site, cli->home, err))
		return false;
	if (cli_has(cli, "mark-only"))
		return mark(cli, &site, !undo, err);

	autofree char *path = site_openclaw_config(&site, cli_value(cli, "openclaw-config"));
	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(path, err);
	CLEANUP(harden_plan_free) struct harden_plan plan = { 0 };

	if (!oc && err->errnum != 0)
		return error_wrap(err, "run this as the gateway's user, or give --openclaw-config");
	if (oc && !undo &&
	    !(plan.moves = keys_plan(cli_values(cli, "move-key"), oc->config, site.config, err)))
		return false;
	return oc &&
	       (undo ? harden_plan_undo(&plan, oc, err) : plan_hardening(&plan, oc, &site, err)) &&
	       change(cli, &plan, &site, err);
}

static const struct flag flags[] = {
	{ "openclaw-config", "FILE", "OpenClaw's config, if not the one that init found" },
	{ "dry-run", NULL, "show the change and what it costs, and write nothing" },
	{ "move-key", "SKILL:VARIABLE=URL", "move a skill's key to the daemon, for that URL only",
	  .repeats = true },
	{ "undo", NULL, "take the settings out again, and keep later edits" },
	{ "mark-only", NULL, "only tell the daemon whether to expect its plugin" },
	{ 0 },
};

const struct command harden_command = {
	.name = "harden",
	.summary = "Change OpenClaw's config so that the agent's tools run in the jail",
	.flags = flags,
	.run = run,
};
