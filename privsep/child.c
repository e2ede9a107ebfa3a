#include "privsep/child.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/clock.h"

/* A sanitizer reports to standard error. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LAST_DROPPED_STREAM STDOUT_FILENO
#else
#define LAST_DROPPED_STREAM STDERR_FILENO
#endif

static bool
on_message(void *ctx, struct message *message)
{
	struct child *child = ctx;

	child->message(child->ctx, message);
	return true;
}

/* A helper has nothing to save. */
static void
on_ended(UNUSED void *ctx, bool fault)
{
	_exit(fault);
}

void
child_run(struct child *child, char **argv)
{
	static const struct ipc_handler handler = { on_message, on_ended };

	/* These may be sent to the whole group, and the core decides what follows. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	child->confined = !slice_is(slice_of(argv[1]), UNCONFINED_FLAG);
	child->loop = loop_new();
	child->core = ipc_open(child->loop, IPC_FD, PROCESS_CORE, &handler, child);
	for (;;)
		loop_turn(child->loop);
}

static unsigned
denied_resolver_files(void)
{
	static const char *const paths[] = { "/etc/hosts", "/etc/resolv.conf" };
	unsigned denied = 0;

	for (size_t i = 0; i < COUNT(paths); i++) {
		autoclose int fd = open(paths[i], O_RDONLY | O_CLOEXEC);

		denied += fd < 0 && errno == EACCES;
	}
	return denied;
}

/* Landlock grants a file and not its name, so only a fresh process can read a replaced one. */
static void
check_resolver_files(void *ctx)
{
	struct child *child = ctx;

	if (denied_resolver_files() > child->denied_at_start)
		_exit(0);
	timer_start(&child->resolver_check, child->loop, 2 * SECOND_MS, check_resolver_files,
	            child);
}

/* They may be the operator's terminal, where a password is typed, or the daemon's own output. */
static bool
drop_standard_streams(struct error *err)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= LAST_DROPPED_STREAM; fd++) {
		if (dup2(null, fd) < 0)
			return error_sys(err, "cannot open /dev/null");
	}
	return true;
}

/* For a daemon that root runs. */
static bool
drop_capabilities(struct error *err)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) == 0 ||
	       error_sys(err, "cannot drop capabilities");
}

bool
child_confine(struct child *child, const struct child_needs *needs, struct error *err)
{
	unsigned abilities = needs->readable ? CAN_READ_FILES : 0;
	struct landlock rules;

	if (!confine_memory(err))
		return false;
	if (!child->confined)
		return true;
	if (!landlock_open_offline(&rules, landlock_abi(), err))
		return false;
	confine_grant(&rules, needs->readable, GRANT_READ);
	if (needs->network) {
		abilities |= CAN_READ_FILES | CAN_USE_NETWORK;
		child->denied_at_start = denied_resolver_files();
		confine_grant_network(&rules);
		check_resolver_files(child);
	}
	for (size_t i = 0; i < COUNT(needs->ports) && needs->ports[i]; i++)
		landlock_grant_port(&rules, needs->ports[i]);
	return drop_standard_streams(err) && drop_capabilities(err) &&
	       confine(&rules, abilities, err);
}

json_t *
failure_fields(const struct error *failure)
{
	return json_pack("{ss so}", "reason", failure->reason, "problem",
	                 json_text(slice_of(failure->text)));
}

void
child_ready(struct child *child, const struct error *failure)
{
	json_t *fields = failure ? failure_fields(failure) : NULL;

	ipc_send(child->core, (struct message){ MSG_READY, fields });
}

void
child_fail(struct child *child, const struct error *failure)
{
	child_ready(child, failure);
	ipc_flush(child->core);
	_exit(1);
}
