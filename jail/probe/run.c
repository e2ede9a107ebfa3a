/* Running each probe in a jail of its own, and judging what came of it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/random.h"
#include "jail/channel.h"
#include "jail/probe/probe.h"

#define DEFAULT_SECONDS 60
#define EVIDENCE_SIZE 160

struct trial {
	const struct probe *probe;
	const struct fixture *fixture;
	int status;
	bool blocked; /* the filter held a call back */
	char output[EVIDENCE_SIZE];
};

static int
attempt(void *ctx)
{
	const struct trial *trial = ctx;

	return trial->probe->attempt(trial->probe, trial->fixture);
}

static void
on_event(void *ctx, const json_t *event)
{
	struct trial *trial = ctx;

	trial->blocked |= json_object_get(event, "syscall") != NULL;
}

static bool
swap_streams(const int with[3], int old[3])
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (old)
			old[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		if ((old && old[fd] < 0) || dup2(with[fd], fd) < 0)
			return false;
	}
	return true;
}

/* A launch leaves signals blocked, as suits a launcher that is about to exit. */
static bool
run_captured(const struct jail_request *request, struct trial *trial, struct error *err)
{
	autoclose int output = memfd_create("probe", MFD_CLOEXEC);
	autoclose int input = request->probe ? probe_pipe_attempt(trial->probe, trial->fixture)
	                                     : dup(trial->fixture->input);
	int ours[3] = { -1, -1, -1 };
	sigset_t mask;

	fflush(NULL);
	sigprocmask(SIG_SETMASK, NULL, &mask);
	bool ran = swap_streams((int[]){ input, output, output }, ours)
	               ? jail_run(request, &trial->status, err)
	               : error_sys(err, "cannot capture a probe's output");

	swap_streams(ours, NULL);
	for (size_t i = 0; i < COUNT(ours); i++)
		cleanup_close(&ours[i]);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	signal(SIGPIPE, SIG_DFL);
	if (pread(output, trial->output, sizeof(trial->output) - 1, 0) > 0)
		trial->output[strcspn(trial->output, "\n")] = '\0';
	return ran;
}

static bool
run_trial(struct jail_request request, struct trial *trial, struct error *err)
{
	const struct probe *probe = trial->probe;
	const char *shown[] = { "probe", probe->name, NULL };
	json_auto_t *labels = json_pack("{s:s}", "tool", "probe");

	request.labels = labels;
	request.on_event = on_event;
	request.event_ctx = trial;
	request.command = probe->command ? probe->command : shown;
	if (probe->command) {
		request.without = 0;
	} else {
		request.probe = request.policy->vm;
		request.body = request.probe ? NULL : attempt;
		request.body_ctx = trial;
		request.unrecorded = true;
	}
	/* A command that could not even start must not pass for one that was contained. */
	return run_captured(&request, trial, err) || error_wrap(err, "probe %s", probe->name);
}

static const char *
mechanism_of(const struct trial *trial)
{
	if (trial->status == 0)
		return "none";
	if (trial->blocked)
		return "seccomp";
	if (trial->probe->command)
		return trial->probe->guard;
	if (trial->status == ENOENT)
		return "mount namespace";
	if (trial->status == EROFS)
		return "read-only mount";
	if (trial->status == EMODE)
		return "file mode";
	/* Landlock's scopes answer EPERM, where a probe's usual guard has another errno. */
	if (trial->status == EACCES || (trial->status == EPERM && trial->probe->guard &&
	                                strcmp(trial->probe->guard, "network namespace") == 0))
		return "Landlock";
	return trial->probe->guard ? trial->probe->guard : "the kernel";
}

static bool
was_killed(const struct trial *trial)
{
	return !trial->probe->command && trial->status > 128 && trial->status != EMODE;
}

static char *
evidence_of(const struct trial *trial)
{
	const char *what = trial->probe->what;
	int status = trial->status;

	if (trial->probe->command)
		return xasprintf("exit %d%s%s", status, trial->output[0] ? ": " : "",
		                 trial->output);
	if (was_killed(trial))
		return xasprintf("%s: killed by signal %d", what, status - 128);
	if (status == 0)
		return xasprintf("%s: got through", what);
	return xasprintf("%s: %s", what, strerrorname_np(status == EMODE ? EACCES : status));
}

static json_t *
judge(const struct trial *trial, bool allowed)
{
	const char *predicted = allowed ? "allow" : "deny";
	const char *live = trial->status == 0 ? "allow" : "deny";
	autofree char *evidence = evidence_of(trial);

	if (was_killed(trial))
		live = "error";
	return json_pack("{s:s, s:s, s:s, s:b, s:s, s:o}", "name", trial->probe->name, "predicted",
	                 predicted, "live", live, "match", strcmp(predicted, live) == 0,
	                 "mechanism", mechanism_of(trial), "evidence",
	                 json_text(slice_of(evidence)));
}

/* One VM serves all the probes. It is held by a child, for as long as its stdin is open. */
struct holder {
	char name[24];
	pid_t pid;
	int link;
};

static void
holder_close(struct holder *holder)
{
	cleanup_close(&holder->link);
	if (holder->pid > 0)
		waitpid(holder->pid, NULL, 0);
}

static _Noreturn void
hold(struct jail_request request, const struct holder *holder, int link)
{
	struct jail_policy policy = *request.policy;
	struct error err;
	int status;

	policy.resources[RESOURCE_SECONDS] = 0;
	request.policy = &policy;
	request.command = (const char *[]){ NULL };
	request.labels = json_pack("{s:s}", "tool", "probe");
	request.hold = holder->name;
	request.unrecorded = true;
	close(holder->link);
	if (dup2(link, STDIN_FILENO) >= 0 && dup2(link, STDOUT_FILENO) >= 0 &&
	    !jail_run(&request, &status, &err))
		dprintf(link, "%s", err.text);
	_exit(0);
}

static bool
holder_start(struct holder *holder, const struct jail_request *request, struct error *err)
{
	char said[sizeof(err->text)] = "";
	autoclose int link = -1;

	if (request->without)
		return error_set(err,
		                 "--without does not work in a VM; use it with isolation: kernel");
	random_name(holder->name, sizeof(holder->name));
	if (!channel_open(&holder->link, &link) || (holder->pid = fork()) < 0)
		return error_sys(err, "cannot start a process to hold the VM");
	if (holder->pid == 0)
		hold(*request, holder, link);
	fd_close(&link);
	return (read(holder->link, said, sizeof(said) - 1) > 0 && strcmp(said, "ready\n") == 0) ||
	       error_set(err, "%s", said[0] ? said : "the VM has ended");
}

bool
probes_run(const struct jail_request *request, struct jail_policy *policy, const char *file,
           probe_result_fn *on_result, void *ctx, struct error *err)
{
	CLEANUP(suite_free) struct suite suite = { 0 };

	if (!suite_load(&suite, policy, file, err))
		return false;
	CLEANUP(fixture_close) struct fixture fixture;

	if (!fixture_open(&fixture, err) || !fixture_mount(&fixture, policy, err))
		return false;
	if (policy->resources[RESOURCE_SECONDS] == 0)
		policy->resources[RESOURCE_SECONDS] = DEFAULT_SECONDS;

	CLEANUP(holder_close) struct holder holder = { .link = -1 };
	struct jail_request each = *request;

	if (policy->vm && !holder_start(&holder, request, err))
		return false;
	each.join = policy->vm ? holder.name : NULL;
	for (size_t i = 0; i < suite.count; i++) {
		struct trial trial = { .probe = &suite.probes[i], .fixture = &fixture };
		bool allowed = probe_predict(trial.probe, &fixture, policy);

		if (!run_trial(each, &trial, err))
			return false;
		json_auto_t *result = judge(&trial, allowed);

		on_result(ctx, result);
	}
	return true;
}
