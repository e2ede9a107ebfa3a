#include "daemon/life.h"

#include <malloc.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "audit/store.h"
#include "base/emit.h"
#include "base/net/loop.h"
#include "config/config.h"
#include "config/hardened.h"
#include "daemon/confine.h"
#include "daemon/parts.h"
#include "daemon/reload.h"
#include "gateway/listener.h"
#include "policies/policy.h"

#define TICK_MS 250
#define LARGE_BLOCK (2 << 20)

struct life {
	struct daemon daemon;
	bool started;
	struct timer tick;
	int signals;
	struct watch *watch;
};

static void
record_life(struct daemon *daemon, const char *event)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "version", GATELATCH_VERSION);
	emit_int(&members, "pid", getpid());
	store_append(daemon->store, "daemon", buf_slice(&members));
}

static void
on_helper_lost(void *ctx, enum process process, const char *how)
{
	struct daemon *daemon = ctx;
	autobuf struct buf members = { 0 };

	daemon_warn("the %s process %s", process_names[process], how);
	emit_str(&members, "event", "helper_lost");
	emit_str(&members, "process", process_names[process]);
	emit_str(&members, "message", how);
	store_append(daemon->store, "daemon", buf_slice(&members));
}

static void
on_tick(void *ctx)
{
	struct life *life = ctx;

	timer_start(&life->tick, life->daemon.loop, TICK_MS, on_tick, life);
	parts_tick(&life->daemon);
}

static void
on_signal(void *ctx)
{
	struct life *life = ctx;
	struct signalfd_siginfo info;
	struct error err;

	if (read(life->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGHUP)
		life->daemon.stopping = true;
	else
		daemon_reload(&life->daemon, &err);
}

static bool
prepare_process(struct life *life, struct error *err)
{
	sigset_t handled;

	/* Otherwise malloc moves large frames into its heap, copies them and keeps the pages. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&handled);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &handled, NULL);
	life->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	return life->signals >= 0 || error_sys(err, "cannot take signals");
}

static bool
start(struct life *life, const char *home, struct error *err)
{
	struct daemon *daemon = &life->daemon;

	if (!prepare_process(life, err) || (daemon->config = config_load(home, err)) == NULL ||
	    (daemon->policy = policy_load(daemon->config->policy, err)) == NULL ||
	    !confine_core(daemon->config, err))
		return false;
	daemon->loop = loop_new();
	daemon->helpers = helpers_open(daemon->loop, IPC_FD, on_helper_lost, daemon);
	if (!parts_open(daemon, err))
		return false;
	life->started = true;
	record_life(daemon, "started");
	daemon_record_policy(daemon, "loaded", NULL);
	life->watch = watch_start(daemon->loop, life->signals, on_signal, life);
	on_tick(life);

	const char *unhardened = hardened_warning(daemon->config);

	if (unhardened)
		daemon_warn("warning: %s", unhardened);
	helpers_serving(daemon->helpers);
	daemon_say("listening on %s", listener_url(daemon->listener));
	return true;
}

static void
stop(struct life *life)
{
	struct daemon *daemon = &life->daemon;

	daemon->stopping = true;
	timer_stop(&life->tick);
	watch_stop(life->watch);
	parts_stop(daemon);
	if (life->started)
		record_life(daemon, "stopped");
	parts_close(daemon);
	helpers_close(daemon->helpers);
	loop_free(daemon->loop);
	policy_cleanup(&daemon->policy);
	config_cleanup(&daemon->config);
	cleanup_close(&life->signals);
}

bool
daemon_serve(const char *home, struct error *err)
{
	CLEANUP(stop) struct life life = { .signals = -1 };

	if (!start(&life, home, err))
		return false;
	while (!life.daemon.stopping)
		loop_turn(life.daemon.loop);
	return true;
}
