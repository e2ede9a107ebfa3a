#include "cli/approvals/on_the_spot.h"

#include <stdio.h>
#include <termios.h>

#include "approvals/review.h"
#include "cli/approvals/decide.h"
#include "cli/approvals/show.h"

void
spot_open(struct spot *spot, const struct cli *cli, const char *token)
{
	struct error ignored;

	*spot = (struct spot){ cli, token, RPC_CLOSED, json_object() };
	if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO) &&
	    !(cli_connect(cli, &spot->feed, &ignored) &&
	      rpc_send(&spot->feed, "approvals.watch", NULL, &ignored)))
		rpc_close(&spot->feed);
}

void
spot_close(struct spot *spot)
{
	rpc_close(&spot->feed);
	json_decref(spot->unasked);
	json_decref(spot->current);
}

/* A shell takes the foreground for its own group, and a full-screen program reads single keys. */
static bool
terminal_is_free(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);
	struct termios mode;

	return (foreground <= 0 || foreground == getpgrp()) &&
	       tcgetattr(STDIN_FILENO, &mode) == 0 && (mode.c_lflag & ICANON);
}

bool
spot_ask(struct spot *spot)
{
	struct error err;

	while (!spot->current && json_object_size(spot->unasked) > 0 && terminal_is_free()) {
		const char *id = json_object_iter_key(json_object_iter(spot->unasked));

		spot->current = decide_fetch(spot->cli, id, &err);
		json_object_del(spot->unasked, id);
		if (!spot->current) {
			cli_say("gatelatch: %s", err.text);
			continue;
		}
		approval_print(stderr, spot->current);
		/* What was typed before the request was shown is no answer to it. */
		tcflush(STDIN_FILENO, TCIFLUSH);
		fprintf(stderr, "\nApprove %s? [y approves, n denies, Enter leaves it] ",
		        approval_text(spot->current, "id"));
	}
	return spot->current != NULL;
}

static void
conclude(struct spot *spot, const json_t *approval)
{
	decide_report(approval);
	spot->refused |= !decide_state_is(approval, "applied");
	json_decref(TAKE(spot->current));
}

static bool
on_item(void *ctx, struct slice item, struct error *err)
{
	struct spot *spot = ctx;
	json_auto_t *approval = json_parse(item, err);
	const char *id = approval_text(approval, "id");
	bool shown = spot->current && strcmp(id, approval_text(spot->current, "id")) == 0;
	bool ours = strcmp(approval_text(approval, "token"), spot->token) == 0;

	if (!decide_state_is(approval, "pending"))
		json_object_del(spot->unasked, id);
	else if (ours && !shown && json_array_size(json_object_get(approval, "votes")) == 0)
		json_object_set_new(spot->unasked, id, json_true());
	if (shown && !approval_is_open(approval)) {
		fputc('\n', stderr);
		conclude(spot, approval);
	}
	return approval != NULL;
}

void
spot_follow(struct spot *spot)
{
	struct error ignored;

	if (!rpc_receive_ready(&spot->feed, on_item, spot, &ignored))
		rpc_close(&spot->feed);
}

void
spot_answer(struct spot *spot)
{
	char line[80] = "";
	ssize_t got = read(STDIN_FILENO, line, sizeof(line) - 1);
	struct slice word = slice_trim(slice_at(line, got > 0 ? (size_t)got : 0));
	json_auto_t *after = NULL;
	struct error err;

	if (slice_is_nocase(word, "y") || slice_is_nocase(word, "yes"))
		after = decide_approve(spot->cli, spot->current, 0, true, &err);
	else if (slice_is_nocase(word, "n") || slice_is_nocase(word, "no"))
		after = decide_deny(spot->cli, approval_text(spot->current, "id"), NULL, &err);
	else
		after = json_incref(spot->current);
	if (!after)
		cli_say("gatelatch: %s", err.text);
	conclude(spot, after ?: spot->current);
}
