#include "privsep/helper.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/say.h"

/* Between two starts of one helper, so that one which keeps failing costs little. */
#define RESTART_MS 250
/* For one that cannot take its setup, that doubles up to this: each try costs a record. */
#define MAX_RESTART_MS (30 * SECOND_MS)

struct helpers {
	struct loop *loop;
	struct ipc *supervisor;
	int64_t last_id;
	void (*lost)(void *ctx, enum process process, const char *how);
	void *ctx;
};

struct helper {
	struct helpers *helpers;
	enum process process;
	const struct helper_handler *handler;
	void *ctx;

	int64_t id;          /* of this run, for the supervisor */
	struct ipc *channel; /* NULL while the core has no descriptor for one */
	int far_end;         /* of the channel, until the supervisor is asked for the process */
	int64_t started_at, restart_ms;
	struct timer timer;
	bool *stopped; /* set if the handler that is running stops it */

	bool awaited, ready;
	struct error failure;
};

static bool
refuse_message(UNUSED void *ctx, UNUSED struct message *message)
{
	return false;
}

/* The kernel is about to end this process as well. */
static void
on_supervisor_ended(UNUSED void *ctx, UNUSED bool fault)
{
	_exit(1);
}

struct helpers *
helpers_open(struct loop *loop, int fd,
             void (*lost)(void *ctx, enum process process, const char *how), void *ctx)
{
	static const struct ipc_handler handler = { refuse_message, on_supervisor_ended };
	struct helpers *helpers = NEW(struct helpers);

	*helpers = (struct helpers){ .loop = loop, .lost = lost, .ctx = ctx };
	helpers->supervisor = ipc_open(loop, fd, PROCESS_SUPERVISOR, &handler, helpers);
	return helpers;
}

void
helpers_close(struct helpers *helpers)
{
	if (helpers)
		ipc_close(helpers->supervisor);
	free(helpers);
}

void
helpers_serving(struct helpers *helpers)
{
	ipc_send(helpers->supervisor, (struct message){ MSG_SERVING });
}

void
helpers_keep(struct helpers *helpers, enum process process, int fd)
{
	ipc_send(helpers->supervisor,
	         (struct message){ MSG_KEEP, json_pack("{si}", "process", process), .fds = { fd },
	                           .fd_count = 1 });
}

static void
end_process(struct helper *helper)
{
	timer_stop(&helper->timer);
	ipc_close(TAKE(helper->channel));
	cleanup_close(&helper->far_end);
	helper->far_end = -1;
	ipc_send(helper->helpers->supervisor,
	         (struct message){ MSG_KILL, json_pack("{sI}", "id", (json_int_t)helper->id) });
}

void
helper_stop(struct helper *helper)
{
	if (helper == NULL)
		return;
	if (helper->stopped)
		*helper->stopped = true;
	end_process(helper);
	free(helper);
}

static void prepare(struct helper *helper);

void
helper_replace(struct helper *helper, const char *how)
{
	bool stopped = false;

	end_process(helper);
	if (helper->awaited) {
		if (!helper->ready)
			error_set(&helper->failure, "the %s process %s",
			          process_names[helper->process], how);
		return;
	}
	helper->helpers->lost(helper->helpers->ctx, helper->process, how);
	helper->stopped = &stopped;
	helper->handler->lost(helper->ctx);
	if (stopped)
		return;
	helper->stopped = NULL;
	prepare(helper);
}

static void
on_ended(void *helper, bool fault)
{
	helper_replace(helper, fault ? "sent what it may not" : "ended");
}

static void
on_short_of_descriptors(void *helper)
{
	helper_replace(helper, "could not be started, for want of descriptors");
}

static bool
on_message(void *ctx, struct message *message)
{
	struct helper *helper = ctx;
	const char *problem = json_get_str(message->fields, "problem");

	if (message->type != MSG_READY)
		return helper->handler->message(helper->ctx, message);
	if (helper->awaited && problem)
		error_as(&helper->failure, json_get_str(message->fields, "reason") ?: "", "%s",
		         problem);
	else if (problem)
		daemon_warn("%.1000s", problem);
	helper->ready = true;
	helper->restart_ms = problem ? MIN(2 * helper->restart_ms, MAX_RESTART_MS) : RESTART_MS;
	return true;
}

static void
request_process(void *ctx)
{
	struct helper *helper = ctx;
	json_t *fields =
	    json_pack("{sI si}", "id", (json_int_t)helper->id, "process", helper->process);

	helper->started_at = clock_steady();
	ipc_send(helper->helpers->supervisor,
	         (struct message){ MSG_START, fields, .fds = { take_fd(&helper->far_end) },
	                           .fd_count = 1 });
}

/* The channel comes first, so that messages can wait in it for the process. */
static void
prepare(struct helper *helper)
{
	static const struct ipc_handler handler = { on_message, on_ended };
	struct loop *loop = helper->helpers->loop;
	int64_t wait = helper->started_at + helper->restart_ms - clock_steady();
	int pair[2];

	helper->id = ++helper->helpers->last_id;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0) {
		helper->channel = ipc_open(loop, pair[0], helper->process, &handler, helper);
		helper->far_end = pair[1];
	}
	if (helper->channel == NULL)
		timer_start(&helper->timer, loop, RESTART_MS, on_short_of_descriptors, helper);
	else if (wait > 0)
		timer_start(&helper->timer, loop, wait, request_process, helper);
	else
		request_process(helper);
	helper->handler->started(helper->ctx, helper);
}

struct helper *
helper_start(struct helpers *helpers, enum process process, const struct helper_handler *handler,
             void *ctx)
{
	struct helper *helper = NEW(struct helper);

	*helper = (struct helper){ helpers, process,       handler,
		                   ctx,     .far_end = -1, .restart_ms = RESTART_MS };
	prepare(helper);
	return helper;
}

bool
helper_await(struct helper *helper, struct error *err)
{
	ipc_flush(helper->helpers->supervisor);
	if (helper->channel == NULL)
		return error_set(err, "no descriptor is left to start a helper; raise `ulimit -n`");
	helper->awaited = true;
	while (helper->channel && !helper->ready)
		ipc_wait(helper->channel);
	helper->awaited = false;
	*err = helper->failure;
	return helper->failure.text[0] == '\0';
}

bool
helper_reachable(const struct helper *helper)
{
	return helper->channel != NULL;
}

void
helper_send(struct helper *helper, struct message message)
{
	if (helper->channel) {
		ipc_send(helper->channel, message);
		return;
	}
	json_decref(message.fields);
	for (size_t i = 0; i < message.fd_count; i++)
		close(message.fds[i]);
}

void
helper_pause(struct helper *helper, bool paused)
{
	if (helper->channel)
		ipc_pause(helper->channel, paused);
}
