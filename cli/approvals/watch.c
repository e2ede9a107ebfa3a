/*
 * gatelatch approvals watch. One request is on screen at a time. Keys that were typed before its
 * prompt appeared are thrown away, so that a keystroke applies only to what the person saw.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "approvals/signature.h"
#include "base/clock.h"
#include "cli/approvals/decide.h"
#include "cli/approvals/show.h"

/* The keyboard must be quiet this long before a prompt appears. */
#define SETTLE_MS 600
#define GRANT_MS (30 * MINUTE_MS)
#define END_OF_INPUT 4

struct session {
	const struct cli *cli;
	struct rpc feed;
	int signals;
	struct termios saved;

	json_t *waiting;   /* ids, oldest first; the values mean nothing */
	json_t *seen;      /* pending ids that have had their turn */
	json_t *voted;     /* ids whose outcome is to be reported */
	json_t *current;   /* on screen, or NULL */
	int64_t prompt_at; /* on the steady clock; 0 once the prompt is up */
	bool idle;
	bool quit;
};

static void
set_keys(const struct session *s, bool single)
{
	struct termios mode = s->saved;

	if (single) {
		mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		mode.c_cc[VMIN] = 1;
		mode.c_cc[VTIME] = 0;
	}
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &mode);
}

static void
clear_current(struct session *s)
{
	json_decref(TAKE(s->current));
	s->idle = false;
}

static void
present(struct session *s)
{
	printf("\n");
	approval_print(stdout, s->current);
	s->prompt_at = clock_steady() + SETTLE_MS;
}

static void
show_next(struct session *s)
{
	struct error err;

	while (!s->current && json_object_size(s->waiting) > 0) {
		autofree char *id =
		    slice_dup(slice_of(json_object_iter_key(json_object_iter(s->waiting))));

		json_object_del(s->waiting, id);
		s->current = decide_fetch(s->cli, id, &err);
		if (!s->current)
			cli_say("%s", err.text);
		else if (!decide_state_is(s->current, "pending"))
			clear_current(s);
	}
	if (s->current) {
		present(s);
	} else if (!s->idle) {
		cli_say("Waiting for requests; q quits.");
		s->idle = true;
	}
}

static void
prompt(struct session *s)
{
	const char *covers = json_get_str(s->current, "grantCovers");
	const char *always = json_get_str(s->current, "alwaysCovers");

	tcflush(STDIN_FILENO, TCIFLUSH);
	if (covers)
		printf("\nA grant would cover %s.", covers);
	if (always)
		printf("\nAlways would allow %s.", always);
	printf("\n%s: [a]pprove, %s%s[d]eny, [s]kip, [q]uit? ", approval_text(s->current, "id"),
	       covers ? "[g]rant for 30m too, " : "", always ? "al[w]ays, " : "");
	fflush(stdout);
	s->prompt_at = 0;
}

static void
decide(struct session *s, char key)
{
	const char *id = approval_text(s->current, "id");
	int64_t grant_ms = key == 'w' ? GRANT_ALWAYS : key == 'g' ? GRANT_MS : 0;
	struct error err;

	printf("%c\n", key);
	/* ssh-keygen may ask for a passphrase. */
	set_keys(s, false);

	json_auto_t *after = key == 'd' ? decide_deny(s->cli, id, NULL, &err)
	                                : decide_approve(s->cli, s->current, grant_ms, false, &err);

	set_keys(s, true);
	if (!after) {
		cli_say("%s", err.text);
		s->prompt_at = clock_steady() + SETTLE_MS;
		return;
	}
	if (decide_state_is(after, "approved"))
		json_object_set_new(s->voted, id, json_true());
	decide_report(after);
	clear_current(s);
}

static void
on_keys(struct session *s)
{
	char keys[256];
	ssize_t count = read(STDIN_FILENO, keys, sizeof(keys));
	/* An arrow key or a paste comes as several bytes, and may hold any letter. */
	char key = count == 1 ? keys[0] : '\0';

	if (count <= 0 || key == 'q' || key == END_OF_INPUT) {
		s->quit = true;
	} else if (!s->current) {
		return;
	} else if (s->prompt_at) {
		s->prompt_at = clock_steady() + SETTLE_MS;
	} else if (key == 's') {
		printf("s\n");
		clear_current(s);
	} else if (key == 'a' || key == 'd' ||
	           (key == 'w' && json_object_get(s->current, "alwaysCovers")) ||
	           (key == 'g' && json_is_true(json_object_get(s->current, "grantable")))) {
		decide(s, key);
	}
}

static void
on_change(struct session *s, const json_t *approval)
{
	const char *id = approval_text(approval, "id");

	if (decide_state_is(approval, "pending")) {
		if (!json_object_get(s->seen, id))
			json_object_set_new(s->waiting, id, json_true());
		json_object_set_new(s->seen, id, json_true());
		return;
	}
	json_object_del(s->waiting, id);
	json_object_del(s->seen, id);
	if (strcmp(approval_text(s->current, "id"), id) == 0) {
		printf("\n");
		cli_say("This one no longer needs you.");
		decide_report(approval);
		clear_current(s);
	} else if (json_object_get(s->voted, id) && !decide_state_is(approval, "sending") &&
	           (!decide_state_is(approval, "approved") ||
	            json_object_get(approval, "waiting"))) {
		if (s->current && !s->prompt_at) {
			printf("\n");
			s->prompt_at = clock_steady();
		}
		decide_report(approval);
		/* A reason may quote its requester at such length that the preview scrolls away. */
		if (s->current &&
		    (json_object_get(approval, "reason") || json_object_get(approval, "waiting")))
			present(s);
	}
}

static bool
on_item(void *ctx, struct slice item, struct error *err)
{
	json_auto_t *approval = json_parse(item, err);

	if (approval)
		on_change(ctx, approval);
	return approval != NULL;
}

static bool
converse(struct session *s, struct error *err)
{
	while (!s->quit) {
		struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
			                { .fd = s->feed.fd, .events = POLLIN },
			                { .fd = s->signals, .events = POLLIN } };

		if (!s->current)
			show_next(s);
		if (s->current && s->prompt_at && clock_steady() >= s->prompt_at)
			prompt(s);
		if (poll(fds, COUNT(fds), s->current && s->prompt_at ? SETTLE_MS / 10 : -1) < 0 &&
		    errno != EINTR)
			return error_sys(err, "cannot wait for input");
		s->quit = fds[2].revents != 0;
		if (fds[0].revents)
			on_keys(s);
		if (fds[1].revents && !rpc_receive_ready(&s->feed, on_item, s, err))
			return false;
	}
	return true;
}

static bool
watch_on_terminal(const struct cli *cli, struct error *err)
{
	struct session s = { .cli = cli, .feed = RPC_CLOSED };
	sigset_t ending;

	/* Taken as input, so that the terminal's mode is always put back. */
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);

	autoclose int signals = signalfd(-1, &ending, SFD_CLOEXEC);

	if (signals < 0 || tcgetattr(STDIN_FILENO, &s.saved) != 0)
		return error_sys(err, "cannot use the terminal");
	if (!cli_connect(cli, &s.feed, err))
		return false;
	sigprocmask(SIG_BLOCK, &ending, NULL);
	s.signals = signals;
	s.waiting = json_object();
	s.seen = json_object();
	s.voted = json_object();
	set_keys(&s, true);

	bool ok = rpc_send(&s.feed, "approvals.watch", NULL, err) && converse(&s, err);

	set_keys(&s, false);
	printf("\n");
	clear_current(&s);
	json_decref(s.waiting);
	json_decref(s.seen);
	json_decref(s.voted);
	rpc_close(&s.feed);
	return ok;
}

static bool
print_change(void *ctx, struct slice item, struct error *err)
{
	const struct cli *cli = ctx;
	json_auto_t *approval = json_parse(item, err);

	if (!approval)
		return false;
	if (cli->json)
		cli_print_json(approval);
	else
		cli_print("%s  %s  %-9s  %s  %s", approval_text(approval, "updatedAt"),
		          approval_text(approval, "id"), approval_text(approval, "state"),
		          approval_text(approval, "subject"), approval_text(approval, "summary"));
	return fflush(stdout) == 0 || error_sys(err, "cannot write");
}

bool
approvals_watch_run(struct cli *cli, struct error *err)
{
	if (!cli->json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return watch_on_terminal(cli, err);
	return cli_each(cli, "approvals.watch", NULL, print_change, cli, err);
}
