#include "host/harden.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "approvals/diff.h"
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/json5_edit.h"
#include "config/release.h"
#include "host/harden/note.h"
#include "host/harden/program.h"
#include "host/harden/revert.h"
#include "policies/merge.h"

#define HIDDEN "(hidden)"
/* OpenClaw takes a config of at least this size that halves for damaged, and restores its own. */
#define WATCHED_SIZE 512
/* Ends HARDEN_RESULT. A hardening without it took tools from some agents, and widened others. */
#define FORMAT "\n// gatelatch: format 2\n"

static char *
beside(const struct openclaw *oc, const char *suffix)
{
	return xasprintf("%s%s", oc->path, suffix);
}

static bool
exists_beside(const struct openclaw *oc, const char *suffix)
{
	autofree char *path = beside(oc, suffix);

	return access(path, F_OK) == 0;
}

static bool
read_beside(const struct openclaw *oc, const char *suffix, struct buf *text, struct error *err)
{
	autofree char *path = beside(oc, suffix);
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	/* Root would otherwise copy into the config any file that its owner linked here. */
	if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != oc->owner)
		return error_set(
		    err, "%s must be a readable file of the config's owner, and no link", path);

	json_auto_t *value = fd_read_all(fd, OPENCLAW_MAX_FILE, text, err)
	                         ? json5_parse(buf_slice(text), err)
	                         : NULL;

	return value || error_wrap(err, "%s", path);
}

/* oc's text without the change from before to after, and with every other. */
static bool
revert_text(struct buf *out, const struct openclaw *oc, struct slice before_text,
            struct slice after_text, struct error *err)
{
	if (slice_eq(buf_slice(&oc->text), after_text)) {
		buf_add(out, before_text);
		return true;
	}

	json_auto_t *before = json5_parse(before_text, err);
	json_auto_t *after = before ? json5_parse(after_text, err) : NULL;
	json_auto_t *now = after ? json5_parse(buf_slice(&oc->text), err) : NULL;

	if (!now)
		return false;

	json_auto_t *wanted = json_revert(now, before, after);

	return json5_edit(out, buf_slice(&oc->text), wanted, err);
}

static bool
was_hardened(const struct openclaw *oc)
{
	return exists_beside(oc, HARDEN_BACKUP) && exists_beside(oc, HARDEN_RESULT);
}

/* Whether the operator has changed a sandbox's tools or browser, or it cannot be told. */
static bool
chose_tools(const struct openclaw *oc, struct slice after_text)
{
	struct error ignored;
	json_auto_t *after = json5_parse(after_text, &ignored);
	json_auto_t *now = json5_parse(buf_slice(&oc->text), &ignored);
	json_auto_t *changes = config_changes(after, now);
	json_t *change;
	size_t i;

	json_array_foreach (changes, i, change)
		if (strstr(json_get_str(change, "path"), "sandbox.tools") ||
		    strstr(json_get_str(change, "path"), "sandbox.browser"))
			return true;
	return !after || !now;
}

/* Sets *redo if that hardening is outdated, and doing it anew would overrule no choice of tools. */
static bool
without_hardening(const struct openclaw *oc, struct buf *out, bool *redo, struct error *err)
{
	CLEANUP(buf_wipe) struct buf before_text = { 0 };
	CLEANUP(buf_wipe) struct buf after_text = { 0 };

	if (!was_hardened(oc)) {
		buf_add(out, buf_slice(&oc->text));
		return true;
	}
	if (!read_beside(oc, HARDEN_BACKUP, &before_text, err) ||
	    !read_beside(oc, HARDEN_RESULT, &after_text, err))
		return false;
	if (slice_ends(buf_slice(&after_text), FORMAT))
		buf_truncate(&after_text, after_text.len - strlen(FORMAT));
	else
		*redo = !chose_tools(oc, buf_slice(&after_text));
	return revert_text(out, oc, buf_slice(&before_text), buf_slice(&after_text), err);
}

static void
hide_secrets(json_t *value, bool secret)
{
	const char *key;
	json_t *member;
	size_t i;

	if (secret && json_is_string(value))
		json_string_set(value, HIDDEN);
	json_array_foreach (value, i, member)
		hide_secrets(member, secret);
	json_object_foreach (value, key, member)
		hide_secrets(member, secret || redact_is_secret_name(slice_of(key)) ||
		                         strcmp(key, "env") == 0 || strcmp(key, "headers") == 0);
}

/* A diff's context could otherwise put the token on a screen, or in a CI log. */
static bool
for_show(struct buf *out, const struct openclaw *oc, struct slice text, struct error *err)
{
	json_auto_t *value = json5_parse(text, err);
	CLEANUP(secret_wipe) struct secret secret = { 0 };
	struct error ignored;
	char *copy;

	hide_secrets(value, false);
	if (!value || !json5_edit(out, text, value, err))
		return false;
	/* It may also stand in a comment or a URL. */
	if (openclaw_secret(oc, &secret, NULL, &ignored) && strspn(secret.value.data, "*") == 0)
		while ((copy = memmem(out->data, out->len, secret.value.data, secret.value.len)))
			memset(copy, '*', secret.value.len);
	return true;
}

static bool
make_diff(struct harden_plan *plan, struct error *err)
{
	autobuf struct buf before = { 0 };
	autobuf struct buf after = { 0 };

	if (!for_show(&before, plan->oc, buf_slice(&plan->oc->text), err) ||
	    !for_show(&after, plan->oc, buf_slice(&plan->text), err))
		return false;
	diff_unified(&plan->diff, buf_slice(&before), buf_slice(&after));
	/* A key and its placeholder are both hidden, so the diff itself shows no change. */
	for (size_t i = 0; i < json_array_size(plan->moves); i++)
		buf_printf(&plan->diff, "# the key of the skill %s becomes a placeholder\n",
		           json_get_str(json_array_get(plan->moves, i), "name"));
	return true;
}

/* Mends a config that was hardened as if for another release. */
static void
leave_out(json_t *own, const json_t *original, const json_t *paths)
{
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const char *path = json_string_value(json_array_get(paths, i));
		const char *dot = strrchr(path, '.');
		autofree char *above = slice_dup(slice_at(path, (size_t)(dot - path)));
		json_t *theirs = json_at(original, path);

		if (theirs)
			json_object_set(json_at(own, above), dot + 1, theirs);
		else
			json_object_del(json_at(own, above), dot + 1);
	}
}

/* The jails look for an unnamed workspace in the state folder. */
static void
check_workspace(json_t *blockers, const struct openclaw *oc, const json_t *release)
{
	autofree char *usual = openclaw_expand_home(oc->user_home, "~/.openclaw");

	if (json_is_true(json_object_get(release, "workspaceInHome")) &&
	    strcmp(oc->state, usual) != 0 && !json_at(oc->config, "agents.defaults.workspace"))
		harden_note(
		    blockers, "setting", "agents.defaults.workspace",
		    "this release keeps the workspace in ~/.openclaw, away from its state folder",
		    "set it to the workspace's folder");
}

/*
 * The config that hardening starts from. One that is redone starts from the backup, where each
 * sandbox is the operator's own; but the skills' keys that have moved stay away.
 */
static struct openclaw *
starting_point(const struct harden_plan *plan, const json_t *original, struct error *err)
{
	const struct openclaw *oc = plan->oc;
	json_auto_t *now = json5_parse(buf_slice(&oc->text), err);
	json_auto_t *start = json_deep_copy(plan->redoes ? original : now);
	CLEANUP(buf_wipe) struct buf text = { 0 };

	json_object_set(json_object_get(start, "skills"), "entries",
	                json_at(now, "skills.entries"));
	return now && json5_edit(&text, buf_slice(&oc->text), start, err)
	           ? openclaw_parse(oc->path, buf_slice(&text), err)
	           : NULL;
}

bool
harden_plan(struct harden_plan *plan, const struct openclaw *oc, const char *name,
            const struct plugin_paths *paths, struct error *err)
{
	const json_t *release = release_find(slice_of(name));

	plan->oc = oc;
	plan->blockers = harden_blockers(oc->config);
	check_workspace(plan->blockers, oc, release);
	if (json_array_size(plan->blockers) > 0)
		return true;
	plan->again = was_hardened(oc);
	if (!without_hardening(oc, &plan->backup, &plan->redoes, err))
		return false;

	json_auto_t *original = json5_parse(buf_slice(&plan->backup), err);
	CLEANUP(openclaw_cleanup)
	struct openclaw *start = original ? starting_point(plan, original, err) : NULL;
	json_auto_t *own = start ? json5_parse(buf_slice(&start->text), err) : NULL;

	if (!own || !keys_replace(plan->moves, own, err))
		return false;
	plan->losses = harden_losses(start->config);
	json_decref(harden_settings(start->config, own, release, paths));
	leave_out(own, original, json_object_get(release, "rejects"));
	return json5_edit(&plan->text, buf_slice(&oc->text), own, err) && make_diff(plan, err);
}

/* Spaces at the end change nothing for a reader, and keep OpenClaw from undoing the undo. */
static void
pad(struct buf *text, const struct openclaw *oc)
{
	size_t least = oc->text.len / 2 + 1;

	if (oc->text.len < WATCHED_SIZE || text->len >= least || !exists_beside(oc, ".bak"))
		return;
	buf_printf(text, "%*s\n", (int)(least - text->len), "");
}

bool
harden_plan_undo(struct harden_plan *plan, const struct openclaw *oc, struct error *err)
{
	plan->oc = oc;
	plan->undo = true;
	if (!was_hardened(oc) && json_at(oc->config, "plugins.entries." PLUGIN_ID))
		return error_set(
		    err,
		    "%s" HARDEN_BACKUP " or " HARDEN_RESULT " is missing; take the "
		    "settings out by hand, then run `gatelatch harden --undo --mark-only`",
		    oc->path);
	if (!without_hardening(oc, &plan->text, &(bool){ false }, err) || !make_diff(plan, err))
		return false;
	pad(&plan->text, oc);
	return true;
}

bool
harden_plan_back(struct harden_plan *plan, const struct openclaw *oc,
                 const struct harden_plan *applied, struct error *err)
{
	plan->oc = oc;
	plan->undo = !applied->again;
	plan->outdated = applied->redoes;
	buf_add(&plan->backup, buf_slice(&applied->backup));
	if (!revert_text(&plan->text, oc, buf_slice(&applied->oc->text), buf_slice(&applied->text),
	                 err))
		return false;
	pad(&plan->text, oc);
	return true;
}

static bool
write_beside(const struct openclaw *oc, const char *suffix, const struct buf *text,
             struct error *err)
{
	autofree char *path = beside(oc, suffix);

	return file_replace(path, buf_slice(text), 0600, err);
}

static bool
remove_beside(const struct openclaw *oc, const char *suffix, struct error *err)
{
	autofree char *path = beside(oc, suffix);

	return unlink(path) == 0 || errno == ENOENT || error_sys(err, "cannot remove %s", path);
}

/* In this order, an interruption leaves a state that either command can finish. */
static bool
write_files(const struct harden_plan *plan, const char *real, const struct stat *status,
            struct error *err)
{
	const struct openclaw *oc = plan->oc;
	CLEANUP(buf_wipe) struct buf earlier = { 0 };
	CLEANUP(buf_wipe) struct buf result = { 0 };

	if (plan->again && !read_beside(oc, HARDEN_RESULT, &earlier, err))
		return false;
	buf_add(&result, buf_slice(&plan->text));
	buf_puts(&result, plan->outdated ? "" : FORMAT);
	if (!plan->undo && !(write_beside(oc, HARDEN_BACKUP, &plan->backup, err) &&
	                     write_beside(oc, HARDEN_RESULT, &result, err)))
		return false;
	if (!file_replace(real, buf_slice(&plan->text), status->st_mode & 0777, err)) {
		/* Or the next run would take the earlier hardening for the user's own edits. */
		if (plan->again)
			(void)!write_beside(oc, HARDEN_RESULT, &earlier, &(struct error){ 0 });
		return false;
	}
	/* The daemon's user may read the token through the file's group. */
	if (lchown(real, (uid_t)-1, status->st_gid) != 0 && (status->st_mode & S_IRGRP))
		return error_sys(err, "%s is written, but has lost its group", real);
	return !plan->undo ||
	       (remove_beside(oc, HARDEN_RESULT, err) && remove_beside(oc, HARDEN_BACKUP, err));
}

bool
harden_may_write(const struct openclaw *oc, struct error *err)
{
	autofree char *real = realpath(oc->path, NULL);
	struct stat status, named;

	if (!real || stat(real, &status) != 0 || lstat(oc->path, &named) != 0)
		return error_sys(err, "cannot find %s", oc->path);
	if (status.st_uid != oc->owner || (named.st_uid != 0 && named.st_uid != status.st_uid))
		return error_set(err,
		                 "%s is one user's link to another's file; if you mean %s, name "
		                 "that with --openclaw-config",
		                 oc->path, real);
	return geteuid() == 0 || geteuid() == status.st_uid ||
	       error_set(err, "%s belongs to another user; run this as that user", oc->path);
}

bool
harden_validate(const struct harden_plan *plan, const char *program, struct error *err)
{
	const struct openclaw *oc = plan->oc;
	/* Beside the config, since an $include starts in its file's folder. */
	autofree char *draft = xasprintf("%s.gatelatch-%d", oc->path, getpid());
	struct error earlier;

	program_write_as(oc);

	bool drafted = file_replace(draft, buf_slice(&plan->text), 0600, err);
	bool valid = drafted && program_validate(program, oc, draft, err);

	unlink(draft);
	program_write_as(NULL);
	if (valid || !drafted)
		return valid;
	if (!program_validate(program, oc, oc->path, &earlier))
		return error_set(err,
		                 "OpenClaw rejects it as it is (%s); mend that, and run this again",
		                 earlier.text);
	return error_wrap(err, "OpenClaw would reject the hardened config; update OpenClaw or "
	                       "gatelatch, or change what it names");
}

bool
harden_apply(const struct harden_plan *plan, struct error *err)
{
	const struct openclaw *oc = plan->oc;
	/* A link, as a dotfile manager makes, stays a link. */
	autofree char *real = realpath(oc->path, NULL);
	CLEANUP(buf_wipe) struct buf now = { 0 };
	struct stat status;

	if (!real || stat(real, &status) != 0)
		return error_sys(err, "cannot find %s", oc->path);
	if (!harden_may_write(oc, err) || !file_read(real, OPENCLAW_MAX_FILE, &now, err))
		return false;
	if (!slice_eq(buf_slice(&now), buf_slice(&oc->text)))
		return error_set(err, "%s changed meanwhile, and was left alone; try again",
		                 oc->path);
	program_write_as(oc);

	bool written = write_files(plan, real, &status, err);

	program_write_as(NULL);
	return written;
}

void
harden_plan_free(struct harden_plan *plan)
{
	buf_wipe(&plan->text);
	buf_wipe(&plan->backup);
	buf_free(&plan->diff);
	json_decref(plan->moves);
	json_decref(plan->losses);
	json_decref(plan->blockers);
}
