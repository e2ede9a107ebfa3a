#include "host/harden/program.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/env.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/user.h"
#include "host/workspaces.h"

#define MAX_OUTPUT ((size_t)1 << 20)
#define MAX_QUOTED 500
/* A service that restarts lets its turns finish first. */
#define MAX_SECONDS 400
#define NOT_STARTED 127

/* In the child. Another user gets neither root's variables nor root's terminal. */
static bool
become_owner(const struct openclaw *oc)
{
	autofree char *name = user_name(oc->owner);
	gid_t group = user_group(oc->owner);
	struct stat status;

	if (oc->owner == geteuid())
		return true;
	if (group == (gid_t)-1 && stat(oc->path, &status) == 0)
		group = status.st_gid;
	return setsid() >= 0 && initgroups(name, group) == 0 && setgid(group) == 0 &&
	       setuid(oc->owner) == 0 && clearenv() == 0 && setenv("HOME", oc->user_home, 1) == 0;
}

/* What to run, and as whom. */
struct command {
	const char *const *argv;
	const struct openclaw *oc; /* NULL to run it as this user */
	const char *config;
	struct slice input;
};

static bool
enter(const struct command *command)
{
	const struct openclaw *oc = command->oc;
	const char *program = command->argv[0];
	const char *inherited = env_value("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
	/* A version manager keeps node beside the programs that need it. */
	char *path = strchr(program, '/') ? xasprintf("%s:%s", path_parent(program), inherited)
	                                  : xstrdup(inherited);

	/* systemctl finds the user's manager by the last. */
	return become_owner(oc) && setenv("PATH", path, 1) == 0 &&
	       setenv("OPENCLAW_STATE_DIR", oc->state, 1) == 0 &&
	       setenv("OPENCLAW_CONFIG_PATH", command->config ?: oc->path, 1) == 0 &&
	       setenv("XDG_RUNTIME_DIR", xasprintf("/run/user/%u", oc->owner), 0) == 0;
}

static _Noreturn void
start(const struct command *command, int out, int errors)
{
	int in = memfd_create("stdin", 0);
	bool fed = fd_write_all(in, command->input, NULL) && lseek(in, 0, SEEK_SET) == 0;

	dup2(in, STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	alarm(MAX_SECONDS);
	if (fed && (!command->oc || enter(command)) && chdir("/") == 0)
		execvp(command->argv[0], (char *const *)command->argv);
	dprintf(STDERR_FILENO, "%s", strerror(errno));
	_exit(NOT_STARTED);
}

static bool
read_back(int fd, struct buf *out, struct error *err)
{
	lseek(fd, 0, SEEK_SET);
	return fd_read_all(fd, MAX_OUTPUT, out, err);
}

/* False unless it exits with 0. Either way, out has what it printed. */
static bool
run(struct command command, struct buf *out, struct error *err)
{
	const char *const *argv = command.argv;
	autoclose int out_fd = memfd_create("stdout", MFD_CLOEXEC);
	autoclose int errors_fd = memfd_create("stderr", MFD_CLOEXEC);
	pid_t pid = out_fd < 0 || errors_fd < 0 ? -1 : fork();
	autobuf struct buf errors = { 0 };
	int status = 0;

	if (pid == 0)
		start(&command, out_fd, errors_fd);
	if (pid < 0 || waitpid(pid, &status, 0) != pid)
		return error_sys(err, "cannot run %s", argv[0]);
	if (!read_back(out_fd, out, err) || !read_back(errors_fd, &errors, err))
		return false;
	return status == 0 ||
	       error_set(err, "`%s %s` failed (%.*s)", argv[0], argv[1],
	                 SLICE_ARG(slice_head(slice_trim(buf_slice(&errors)), MAX_QUOTED)));
}

char *
program_release(const char *program, const struct openclaw *oc, struct error *err)
{
	autobuf struct buf out = { 0 };
	struct error why;

	if (run((struct command){ (const char *[]){ program, "--version", NULL }, oc }, &out,
	        &why)) {
		/* It prints "OpenClaw 2026.9.6 (eb377ac)". */
		char release[64];

		if (sscanf(buf_str(&out), " OpenClaw %63[0-9a-z.-]", release) == 1)
			return xstrdup(release);
		error_set(&why, "`%s --version` names no release", program);
	}
	error_set(err, "%s; put the gateway's openclaw on PATH, or name it with --openclaw",
	          why.text);
	return NULL;
}

bool
program_validate(const char *program, const struct openclaw *oc, const char *path,
                 struct error *err)
{
	const char *argv[] = { program, "config", "validate", "--json", NULL };
	autobuf struct buf out = { 0 };
	autobuf struct buf complaints = { 0 };
	struct error ignored;
	bool passed = run((struct command){ argv, oc, path }, &out, err);
	json_auto_t *report = json_parse(buf_slice(&out), &ignored);
	json_t *issue;
	size_t i;

	json_array_foreach (json_object_get(report, "issues"), i, issue)
		buf_printf(&complaints, "%s%s: %s", i ? "; " : "",
		           json_get_str(issue, "path") ?: "", json_get_str(issue, "message") ?: "");
	if (json_is_false(json_object_get(report, "valid")) && complaints.len > 0)
		return error_set(err, "%.*s",
		                 SLICE_ARG(slice_head(buf_slice(&complaints), MAX_QUOTED)));
	return passed && (json_is_true(json_object_get(report, "valid")) ||
	                  error_set(err, "`%s config validate` gave no verdict", program));
}

bool
program_leave_workspaces(const struct openclaw *oc, struct buf *notes, struct error *err)
{
	autofree char *script = home_installed("share/gatelatch/plugin/jail/leave.js", err);
	json_auto_t *workspaces = workspaces_find(oc);
	autofree const char **argv = xcalloc(json_array_size(workspaces) + 4, sizeof(*argv));
	autofree char *sites = path_join(oc->state, "gatelatch");

	/* The plugin makes this before it touches a workspace. */
	if (access(sites, F_OK) != 0)
		return true;
	argv[0] = "node";
	argv[1] = script;
	argv[2] = oc->state;
	for (size_t i = 0; i < json_array_size(workspaces); i++)
		argv[3 + i] = json_string_value(json_array_get(workspaces, i));
	return script && run((struct command){ argv, oc }, notes, err);
}

json_t *
program_script(const char *name, const struct openclaw *oc, const json_t *order, struct error *err)
{
	autofree char *relative = path_join("share/gatelatch/plugin", name);
	autofree char *script = home_installed(relative, err);
	CLEANUP(buf_wipe) struct buf input = { 0 };
	CLEANUP(buf_wipe) struct buf out = { 0 };

	json_append(&input, order);
	if (script &&
	    run((struct command){ (const char *[]){ "node", "--no-warnings", script, NULL }, oc,
	                          NULL, buf_slice(&input) },
	        &out, err))
		return json_parse(buf_slice(&out), err);
	error_prefix(err, "this needs the gateway's node on PATH");
	return NULL;
}

bool
program_systemctl(const struct openclaw *owner, const char *verb, const char *unit,
                  struct error *err)
{
	const char *argv[] = { "systemctl", owner ? "--user" : "--system", verb, unit, NULL };
	autobuf struct buf out = { 0 };

	return run((struct command){ argv, owner }, &out, err);
}

void
program_write_as(const struct openclaw *owner)
{
	struct stat status = { .st_gid = getegid() };

	if (owner)
		stat(owner->path, &status);
	setfsgid(status.st_gid);
	setfsuid(owner ? owner->owner : geteuid());
}
