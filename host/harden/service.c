#include "host/harden/service.h"

#include <glob.h>

#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "host/harden/program.h"

#define UNITS "openclaw*.service"
#define DROP_IN "zz-gatelatch.conf" /* the last in order, so that its command counts */
#define MAX_UNIT ((size_t)1 << 20)

/* What a unit and its other drop-ins say. */
struct unit {
	struct buf command; /* as written */
	json_t *settings;   /* its variables, and User */
};

static void
unit_free(struct unit *unit)
{
	buf_free(&unit->command);
	json_decref(unit->settings);
}

/* Words of NAME=VALUE, in which quotes and a backslash keep spaces. */
static void
read_variables(struct unit *unit, struct slice text, const char *home)
{
	autobuf struct buf word = { 0 };
	char quote = 0;

	for (size_t i = 0; i <= text.len; i++) {
		char c = i < text.len ? text.ptr[i] : '\0';

		if (c == '\0' || (c == ' ' && !quote)) {
			struct slice value = buf_slice(&word), name;

			if (slice_split(&value, '=', &name) && value.ptr)
				json_object_setn_new(unit->settings, name.ptr, name.len,
				                     json_text(value));
			buf_truncate(&word, 0);
		} else if (quote ? c == quote : c == '"' || c == '\'') {
			quote = quote ? '\0' : c;
		} else if (slice_starts(slice_skip(text, i), "%h")) {
			buf_puts(&word, home);
			i++;
		} else {
			i += (c == '\\' || c == '%') && i + 1 < text.len;
			buf_putc(&word, text.ptr[i]);
		}
	}
}

static void
read_line(struct unit *unit, struct slice line, const char *home)
{
	struct slice key;

	if (!slice_split(&line, '=', &key))
		return;
	key = slice_trim(key);
	line = slice_trim(line);
	if (slice_is(key, "ExecStart")) {
		buf_truncate(&unit->command, 0);
		buf_add(&unit->command, line);
	} else if (slice_is(key, "Environment")) {
		read_variables(unit, line, home);
	} else if (slice_is(key, "User")) {
		json_object_set_new(unit->settings, "User", json_text(line));
	}
}

static void
read_file(struct unit *unit, const char *path, const char *home)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf joined = { 0 };
	struct slice rest =
	    file_read_text(path, MAX_UNIT, &text, NULL) ? buf_slice(&text) : NO_SLICE;

	for (struct slice line; slice_split(&rest, '\n', &line);) {
		line = slice_trim(line);
		if (slice_starts(line, "#") || slice_starts(line, ";"))
			continue;
		buf_add(&joined, line);
		if (slice_ends(line, "\\")) {
			joined.data[joined.len - 1] = ' ';
			continue;
		}
		read_line(unit, buf_slice(&joined), home);
		buf_truncate(&joined, 0);
	}
}

/* For CLEANUP(globfree). A folder's own name may hold what glob would take for a pattern. */
static glob_t
find_in(const char *folder, const char *pattern)
{
	autobuf struct buf whole = { 0 };
	glob_t found = { 0 };

	for (; *folder; folder++)
		buf_printf(&whole, "%s%c", strchr("*?[\\", *folder) ? "\\" : "", *folder);
	buf_printf(&whole, "/%s", pattern);
	glob(buf_str(&whole), 0, NULL, &found);
	return found;
}

static void
read_unit(struct unit *unit, const char *path, const char *home)
{
	autofree char *folder = xasprintf("%s.d", path);
	CLEANUP(globfree) glob_t more = find_in(folder, "*.conf");

	unit->settings = json_object();
	read_file(unit, path, home);
	for (size_t i = 0; i < more.gl_pathc; i++)
		if (!slice_ends(slice_of(more.gl_pathv[i]), "/" DROP_IN))
			read_file(unit, more.gl_pathv[i], home);
}

static bool
runs_config(const struct unit *unit, bool of_user, const struct openclaw *oc)
{
	const char *profile = json_get_str(unit->settings, "OPENCLAW_PROFILE") ?: "default";
	const char *user = json_get_str(unit->settings, "User") ?: "root";
	bool usual = strcmp(profile, "default") == 0;
	autofree char *home =
	    xasprintf("%s/.openclaw%s%s", oc->user_home, usual ? "" : "-", usual ? "" : profile);
	autofree char *state =
	    path_join(json_get_str(unit->settings, "OPENCLAW_STATE_DIR") ?: home, "openclaw.json");
	autofree char *theirs =
	    realpath(json_get_str(unit->settings, "OPENCLAW_CONFIG_PATH") ?: state, NULL);
	autofree char *ours = realpath(oc->path, NULL);
	uid_t owner;

	return theirs && ours && strcmp(theirs, ours) == 0 &&
	       slice_has(buf_slice(&unit->command), SLICE(" gateway")) &&
	       (of_user || (config_find_user(user, &owner) && owner == oc->owner));
}

static void
add_word(struct buf *out, const char *word)
{
	buf_putc(out, '"');
	for (; *word; word++) {
		if (strchr("\"\\%$", *word))
			buf_putc(out, *word == '"' ? '\\' : *word);
		if (*word == '\n')
			buf_puts(out, "\\n");
		else
			buf_putc(out, *word);
	}
	buf_puts(out, "\" ");
}

static bool
write_drop_in(struct service *service, const struct unit *unit, const struct site *site,
              struct error *err)
{
	autofree char *program = home_installed("bin/gatelatch", err);
	autofree char *sockets = path_parent(site->agent_socket);

	if (!program)
		return false;
	if (unit->command.len > 0 && strchr("@-:+!", unit->command.data[0]))
		return error_set(err, "take the prefix off ExecStart in %s, or use --tools-only",
		                 service->name);
	buf_puts(&service->text, "# Written by `gatelatch harden`. Run that again when the "
	                         "service's own command changes.\n"
	                         "[Service]\nExecStart=\nExecStart=");
	add_word(&service->text, program);
	buf_puts(&service->text, "gateway run --wait --home ");
	add_word(&service->text, site->config ? site->config->home : sockets);
	buf_puts(&service->text, "--openclaw-config ");
	add_word(&service->text, service->oc->path);
	buf_printf(&service->text, "-- %s\n", buf_str(&unit->command));
	return true;
}

bool
service_plan(struct service *service, const struct openclaw *oc, const struct site *site,
             bool jailed, struct error *err)
{
	autofree char *users = path_join(oc->user_home, ".config/systemd/user");
	const char *const folders[] = { users, "/etc/systemd/system" };

	service->oc = oc;
	for (size_t i = 0; i < COUNT(folders); i++) {
		CLEANUP(globfree) glob_t found = find_in(folders[i], UNITS);

		for (size_t j = 0; j < found.gl_pathc; j++) {
			CLEANUP(unit_free) struct unit unit = { 0 };

			read_unit(&unit, found.gl_pathv[j], oc->user_home);
			if (!runs_config(&unit, i == 0, oc))
				continue;
			service->name = xstrdup(strrchr(found.gl_pathv[j], '/') + 1);
			service->of_user = i == 0;
			service->drop_in = xasprintf("%s.d/" DROP_IN, found.gl_pathv[j]);
			(void)!file_read(service->drop_in, MAX_UNIT, &service->before, NULL);
			return !jailed || write_drop_in(service, &unit, site, err);
		}
	}
	return true;
}

bool
service_changes(const struct service *service)
{
	return !slice_eq(buf_slice(&service->before), buf_slice(&service->text));
}

static bool
save(const struct service *service, const struct buf *text, struct error *err)
{
	autofree char *folder = path_parent(service->drop_in);

	if (text->len > 0)
		return folder_make(folder, 0755, err) &&
		       file_replace(service->drop_in, buf_slice(text), 0644, err);
	if (unlink(service->drop_in) < 0 && errno != ENOENT)
		return error_sys(err, "cannot remove %s", service->drop_in);
	rmdir(folder);
	return true;
}

bool
service_apply(const struct service *service, const struct buf *text, struct error *err)
{
	const struct openclaw *owner = service->of_user ? service->oc : NULL;

	if (owner)
		program_write_as(owner);

	bool saved = save(service, text, err);

	program_write_as(NULL);
	if (!saved)
		return owner ? false
		             : error_wrap(err, "for the system's service, run this as root");
	return program_systemctl(owner, "daemon-reload", NULL, err) &&
	       program_systemctl(owner, "try-restart", service->name, err);
}

void
service_free(struct service *service)
{
	free(service->name);
	free(service->drop_in);
	buf_free(&service->before);
	buf_free(&service->text);
}
