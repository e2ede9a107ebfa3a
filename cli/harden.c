#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/path.h"
#include "cli/harden_gateway.h"
#include "config/release.h"
#include "history/note.h"
#include "host/harden.h"
#include "host/harden/program.h"
#include "host/harden/running.h"
#include "host/site.h"

/* One run of the command. It borrows cli, and owns the rest. */
struct job {
	struct cli *cli;
	struct site site;
	struct openclaw *oc;
	char *release; /* NULL for an undo, which asks OpenClaw nothing so that it always works */
	struct running gateway;
	struct harden_plan plan;
	struct jailing jailing;
};

static void
job_free(struct job *job)
{
	jailing_free(&job->jailing);
	harden_plan_free(&job->plan);
	running_close(&job->gateway);
	free(job->release);
	openclaw_cleanup(&job->oc);
	site_close(&job->site);
}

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
show_diff(const struct harden_plan *plan)
{
	autobuf struct buf diff = { 0 };
	struct slice rest = buf_slice(&plan->diff), line;

	buf_printf(&diff, "--- %s\n+++ %s", plan->oc->path, plan->oc->path);
	while (slice_split(&rest, '\n', &line))
		buf_printf(&diff, "\n%.*s", (int)(line.len - slice_ends(line, "\r")), line.ptr);
	cli_show(buf_slice(&diff));
}

static void
show(const struct job *job)
{
	const struct harden_plan *plan = &job->plan;

	say_list("gatelatch cannot jail:", plan->blockers);
	if (plan->diff.len > 0)
		show_diff(plan);
	if (plan->diff.len > 0 || jailing_changes(&job->jailing) || cli_has(job->cli, "move-keys"))
		say_list("The agent will lose:", plan->losses);
	jailing_show(&job->jailing);
}

static void
print_report(const struct job *job, bool written)
{
	const struct harden_plan *plan = &job->plan;
	json_auto_t *report = json_pack(
	    "{sosbsbsosO*sO*}", "openclawConfig", json_text(slice_of(plan->oc->path)), "changes",
	    plan->diff.len > 0, "written", written, "diff", json_text(buf_slice(&plan->diff)),
	    "losses", plan->losses, "blockers", plan->blockers);

	if (job->release)
		json_object_set_new(report, "release", json_text(slice_of(job->release)));
	if (job->gateway.config)
		json_object_set_new(report, "gatewayRunning", json_boolean(job->gateway.before));
	if (written && !plan->undo)
		json_object_set_new(report, "backup",
		                    json_sprintf("%s" HARDEN_BACKUP, plan->oc->path));
	jailing_tell(&job->jailing, report);
	cli_print_json(report);
}

static bool
make_plan(struct job *job, struct error *err)
{
	autofree char *plugin = home_installed("share/gatelatch/plugin", err);
	autofree char *launcher = home_installed("bin/gatelatch-jail", err);

	if (!plugin || !launcher)
		return false;
	if (access(plugin, R_OK | X_OK) != 0)
		return error_sys(err, "this install lacks its plugin, %s", plugin);
	if (access(launcher, X_OK) != 0)
		return error_sys(err, "this install lacks its launcher, %s", launcher);
	return harden_plan(&job->plan, job->oc, job->release,
	                   &(struct plugin_paths){ plugin, launcher, job->site.agent_socket }, err);
}

/* All that can be known before anything is changed. */
static bool
plan_hardening(struct job *job, struct error *err)
{
	const char *named = cli_value(job->cli, "openclaw") ?: "openclaw";
	autofree char *program = strchr(named, '/') ? path_absolute(named) : xstrdup(named);
	const struct openclaw *oc = job->oc;
	struct harden_plan *plan = &job->plan;

	plan->moves =
	    keys_plan(cli_values(job->cli, "move-key"), oc->config, job->site.config, err);
	if (!plan->moves || !harden_may_write(oc, err) ||
	    !(job->release = program_release(program, oc, err)) ||
	    !release_check(slice_of(job->release), err) || !make_plan(job, err))
		return false;
	if (json_array_size(plan->blockers) > 0)
		return true;
	/* A dry run may be of a copy, which no gateway reads. */
	if (!cli_has(job->cli, "dry-run") &&
	    !(running_open(&job->gateway, &job->site, oc, job->release, err) &&
	      running_will_reload(&job->gateway, oc, plan->diff.len > 0, err)))
		return false;
	return harden_validate(plan, program, err);
}

static bool
write_config(const struct harden_plan *plan, const struct site *site, struct error *err)
{
	CLEANUP(openclaw_cleanup)
	struct openclaw *next = openclaw_parse(plan->oc->path, buf_slice(&plan->text), err);
	autofree char *user = site_user();

	if (!next)
		return false;
	if (site->config &&
	    !note_leave(site->config->home, user, plan->oc->config, next->config, err))
		return false;
	if (harden_apply(plan, err))
		return true;
	/* Or whoever makes that change later would pass for `harden`. */
	if (site->config)
		(void)!note_leave(site->config->home, user, next->config, plan->oc->config,
		                  &(struct error){ 0 });
	return false;
}

/* Always false. err says why it was needed. */
static bool
put_back(const struct job *job, struct error *err)
{
	struct error why = *err;
	CLEANUP(openclaw_cleanup) struct openclaw *now = openclaw_load(job->oc->path, err);
	CLEANUP(harden_plan_free) struct harden_plan back = { 0 };

	if (now && harden_plan_back(&back, now, &job->plan, err) &&
	    write_config(&back, &job->site, err))
		return error_set(err, "%s was put back as it was: %s", now->path, why.text);
	return error_wrap(err, "%s; run `gatelatch harden --undo`, since putting it back failed",
	                  why.text);
}

static bool
carry_out(const struct job *job, struct error *err)
{
	if (!write_config(&job->plan, &job->site, err))
		return false;
	if (job->gateway.before && !job->cli->json)
		cli_say("Waiting for the running gateway to take it.");
	return (running_confirm(&job->gateway, true, err) &&
	        keys_store(job->plan.moves, job->site.config, err)) ||
	       put_back(job, err);
}

static void
tell_moves(const json_t *moves)
{
	json_t *move;
	size_t i;

	json_array_foreach (moves, i, move)
		cli_say("The key of %s is now a credential. Add to the jail "
		        "policy's network.allow: {host: \"%s\", ports: [%d], credential: %s}",
		        json_get_str(move, "name"), json_get_str(move, "host"),
		        (int)json_get_int(move, "port", 0), json_get_str(move, "name"));
}

/* The undo stands even if this fails, and running it again tries again. */
static void
leave_workspaces(const struct openclaw *oc)
{
	autobuf struct buf notes = { 0 };
	struct error err;

	if (!program_leave_workspaces(oc, &notes, &err)) {
		cli_say(
		    "The plugin's files are still in the workspaces: %s. With the gateway's node "
		    "on PATH, run this again.",
		    err.text);
		return;
	}
	cli_say_lines(buf_slice(&notes));
}

/* After the undo, so that at no moment a key is nowhere. It stands even if this fails. */
static void
drop_credentials(const struct job *job)
{
	struct error err;
	CLEANUP(openclaw_cleanup) struct openclaw *now = openclaw_load(job->oc->path, &err);
	json_auto_t *names =
	    keys_returning(job->oc->config, now ? now->config : NULL, job->site.config);
	json_t *name;
	size_t i;

	if (!keys_drop(names, job->site.config, &err)) {
		cli_say("The skills have their keys back, but their credentials stay: %s.",
		        err.text);
		return;
	}
	json_array_foreach (names, i, name)
		cli_say("The skill %s has its key back. Take its credential out of your jail "
		        "policies, or move the key again.",
		        json_string_value(name));
}

static void
tell(const struct job *job, bool written)
{
	const struct harden_plan *plan = &job->plan;

	if (!written && json_array_size(job->jailing.moves) > 0) {
		cli_say("%s",
		        cli_has(job->cli, "dry-run")
		            ? "Only those keys would move."
		            : "The keys have moved. A gateway in its jail restarts by itself.");
	} else if (!written) {
		cli_say("%s is %s; nothing to change.", plan->oc->path,
		        plan->undo ? "not hardened" : "already hardened");
	} else if (plan->undo) {
		cli_say(
		    "Undone. Once the gateway reloads, the agent's tools run on the host again.");
	} else {
		cli_say("Hardened OpenClaw %s; the old file is %s" HARDEN_BACKUP ".", job->release,
		        plan->oc->path);
		cli_say("%s check with: gatelatch doctor",
		        job->gateway.before             ? "The running gateway took it. Now"
		        : running_is_jailed(&job->site) ? "Once the jailed gateway has reloaded it,"
		                                        : "No gateway is running. Start it, and");
	}
	jailing_tell(&job->jailing, NULL);
}

static bool
apply(struct job *job, struct error *err)
{
	const struct harden_plan *plan = &job->plan;
	bool writes = plan->diff.len > 0;
	bool was_running =
	    job->gateway.before || (job->jailing.service.name && running_is_jailed(&job->site));

	if ((writes || jailing_changes(&job->jailing)) &&
	    !cli_confirm(job->cli, "Make this change?", err))
		return false;
	running_defer_signals();
	if (!(writes ? carry_out(job, err) : running_confirm(&job->gateway, false, err)))
		return false;
	if (plan->undo) {
		drop_credentials(job);
		leave_workspaces(plan->oc);
	}
	return (plan->undo || site_mark(&job->site, true, err)) &&
	       jailing_apply(&job->jailing, was_running, err);
}

static bool
change(struct job *job, struct error *err)
{
	struct cli *cli = job->cli;
	const struct harden_plan *plan = &job->plan;
	bool blocked = json_array_size(plan->blockers) > 0, dry_run = cli_has(cli, "dry-run");
	bool writes = plan->diff.len > 0 && !dry_run;

	job->jailing = (struct jailing){ cli, &job->site, job->oc, job->gateway.before != NULL };
	if (!blocked && !jailing_plan(&job->jailing, plan->losses, err))
		return false;
	if (!cli->json)
		show(job);
	if (!blocked && !dry_run && !apply(job, err))
		return false;
	if (cli->json)
		print_report(job, writes);
	else if (!blocked && (writes || plan->diff.len == 0))
		tell(job, writes);
	if (writes)
		tell_moves(plan->moves);
	if (blocked)
		return error_set(err, "%s was left alone; fix the above, and run this again",
		                 plan->oc->path);
	return dry_run || !plan->undo || site_mark(&job->site, false, err);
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
	CLEANUP(job_free) struct job job = { cli };
	bool undo = cli_has(cli, "undo");

	if (!site_open(&job.site, cli->home, err))
		return false;
	if (cli_has(cli, "mark-only"))
		return mark(cli, &job.site, !undo, err);

	autofree char *path = site_openclaw_config(&job.site, cli_value(cli, "openclaw-config"));

	/* The gateway may hang up as it restarts. */
	(void)signal(SIGPIPE, SIG_IGN);
	job.oc = openclaw_load(path, err);
	if (!job.oc && err->errnum != 0)
		return error_wrap(err, "run this as the gateway's user, or give --openclaw-config");
	if (!job.oc)
		return false;
	if (!(undo ? harden_plan_undo(&job.plan, job.oc, err) : plan_hardening(&job, err)))
		return error_wrap(err, "%s was left alone", path);
	return change(&job, err);
}

static const struct flag flags[] = {
	{ "openclaw-config", "FILE", "OpenClaw's config, if not the one that init found" },
	{ "openclaw", "PROGRAM", "the gateway's openclaw, if it is not on PATH" },
	{ "dry-run", NULL, "show the change and what it costs, and write nothing" },
	{ "tools-only", NULL, "leave the gateway itself outside a jail" },
	{ "move-keys", NULL, "move the keys of its models and channels to the daemon" },
	{ "move-key", "SKILL:VARIABLE=URL", "move a skill's key to the daemon, for that URL only",
	  .repeats = true },
	{ "undo", NULL, "take the settings out again, and keep later edits" },
	{ "mark-only", NULL, "only tell the daemon whether to expect its plugin" },
	{ 0 },
};

const struct command harden_command = {
	.name = "harden",
	.summary = "Put the agent's tools and the gateway itself in jails",
	.flags = flags,
	.run = run,
};
