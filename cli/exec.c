/*
 * The token is leased: it lasts while this process stays connected to the daemon, so that even
 * SIGKILL ends it. If the daemon restarts, the lease is taken up again.
 */
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cli/approvals/on_the_spot.h"
#include "cli/token/order.h"

#define RETRY_MS 500
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

struct lease {
	const struct cli *cli;
	json_t *token;
	struct rpc rpc;
	bool refused; /* it has ended, so asking again is useless */
};

static bool
lease_take(struct lease *lease, struct error *err)
{
	if (cli_connect(lease->cli, &lease->rpc, err) &&
	    rpc_send(&lease->rpc, "token.attend", json_pack("{sO}", "token", lease->token), err))
		return true;
	rpc_close(&lease->rpc);
	return false;
}

/* token.attend answers only to refuse; anything else means that the daemon has gone. */
static void
lease_lost(struct lease *lease)
{
	struct error why;
	json_auto_t *result = rpc_receive(&lease->rpc, NULL, NULL, &why);

	lease->refused = !result && slice_starts(slice_of(why.reason), "token_");
	rpc_close(&lease->rpc);
}

/* Waits for the daemon's word, so that the token is dead by the time that the shell goes on. */
static void
lease_end(struct lease *lease)
{
	struct error why;
	json_auto_t *result =
	    cli_call(lease->cli, "token.expire", json_pack("{sO}", "token", lease->token), &why);

	if (!result)
		cli_say("gatelatch: the token will end within 30s of the daemon's return: %s",
		        why.text);
	rpc_close(&lease->rpc);
}

static void
set_environment(const json_t *minted)
{
	setenv("OPENCLAW_GATEWAY_URL", json_get_str(minted, "url"), true);
	setenv("OPENCLAW_GATEWAY_TOKEN", json_get_str(minted, "token"), true);
	setenv("GATELATCH_TOKEN", json_get_str(minted, "token"), true);
	/* `openclaw status` prefers its config's token to the one above, but sends this too. */
	setenv("OPENCLAW_GATEWAY_PASSWORD", json_get_str(minted, "token"), true);
}

/* An errno, or 0. The command gets the mask that this process started with. */
static int
start(pid_t *pid, char **argv, const sigset_t *mask)
{
	posix_spawnattr_t attributes;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	int failure = posix_spawnp(pid, argv[0], NULL, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	return failure;
}

/*
 * True unless it is SIGCHLD. What a terminal sends reaches the whole process group, and must not
 * arrive twice. child is 0 once it has ended.
 */
static bool
pass_signal(int signals, pid_t child)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD)
		return false;
	if (child && info.ssi_code != SI_KERNEL)
		kill(child, (int)info.ssi_signo);
	return true;
}

/* A command that has given up waiting fails, so then the status is that of the requests. */
static int
supervise(struct lease *lease, struct spot *spot, int signals, pid_t child)
{
	bool interrupted = false, outlived = false;
	struct error ignored;
	int status = 0;

	for (;;) {
		if (child && waitpid(child, &status, WNOHANG) != 0) {
			child = 0;
			outlived = !interrupted && spot_ask(spot);
		}

		bool asking = !interrupted && spot_ask(spot);
		bool retry = lease->rpc.fd < 0 && !lease->refused;
		struct pollfd waits[] = { { signals, POLLIN },
			                  { lease->rpc.fd, POLLIN },
			                  { spot->feed.fd, POLLIN },
			                  { asking ? STDIN_FILENO : -1, POLLIN } };

		if (!child && !asking)
			break;
		if (poll(waits, COUNT(waits), retry ? RETRY_MS : -1) == 0)
			lease_take(lease, &ignored);
		if (waits[0].revents)
			interrupted |= pass_signal(signals, child);
		if (waits[1].revents)
			lease_lost(lease);
		if (waits[3].revents)
			spot_answer(spot);
		if (waits[2].revents)
			spot_follow(spot);
	}
	if (WIFSIGNALED(status))
		return STATUS_SIGNALLED + WTERMSIG(status);
	if (outlived)
		return spot->refused || spot->current;
	return WEXITSTATUS(status);
}

static bool
run_command(struct cli *cli, struct lease *lease, struct spot *spot, struct error *err)
{
	static const int watched[] = {
		SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2
	};
	sigset_t before;
	sigset_t mask;
	pid_t child;

	sigemptyset(&mask);
	for (size_t i = 0; i < COUNT(watched); i++)
		sigaddset(&mask, watched[i]);
	/* An inherited SIG_IGN would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &mask, &before);

	autoclose int signals = signalfd(-1, &mask, SFD_CLOEXEC);

	if (signals < 0)
		return error_sys(err, "cannot watch for signals");

	int failure = start(&child, cli->operands, &before);

	if (failure) {
		cli_say("gatelatch: cannot run %s: %s", cli->operands[0], strerror(failure));
		cli->status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	} else {
		cli->status = supervise(lease, spot, signals, child);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return true;
}

static bool
run(struct cli *cli, struct error *err)
{
	json_t *params = order_params(cli, err);

	if (!params)
		return false;
	json_object_set_new(params, "leased", json_true());

	json_auto_t *minted = cli_call(cli, "token.mint", params, err);
	struct lease lease = { cli, json_object_get(minted, "token"), RPC_CLOSED };

	if (!minted || !lease_take(&lease, err))
		return false;
	order_warn(minted);
	set_environment(minted);

	CLEANUP(spot_close) struct spot spot;

	spot_open(&spot, cli, json_get_str(minted, "id"));

	bool ran = run_command(cli, &lease, &spot, err);

	lease_end(&lease);
	return ran;
}

static const struct flag flags[] = {
	ORDER_FLAGS,
	{ "subject", "NAME", "the name in the log: your workload's, or else exec" },
	{ "ttl", "DURATION", "end the token sooner than the command; 24h at most" },
	{ "uses", "N", "how many calls the token may make" },
	{ 0 },
};

const struct command exec_command = {
	.name = "exec",
	.operands = "-- COMMAND ...",
	.summary = "Run a command with a fresh token, which expires when it exits",
	.flags = flags,
	.run = run,
};
