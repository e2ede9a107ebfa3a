/* For `exec`: asks the person at the terminal about what their command has had held. */
#pragma once

#include "cli/cli.h"

struct spot {
	const struct cli *cli;
	const char *token; /* its id */
	struct rpc feed;   /* closed if nobody can be asked */
	json_t *unasked;   /* ids, oldest first; the values mean nothing */
	json_t *current;   /* the request on the screen, or NULL */
	bool refused;      /* one that was shown has not been applied */
};

/* Does nothing without a terminal, or for a user who may not approve. */
void spot_open(struct spot *spot, const struct cli *cli, const char *token);
void spot_close(struct spot *spot);

/* Shows the next request, unless a program has the terminal. True while an answer is awaited. */
bool spot_ask(struct spot *spot);
/* Call these when feed.fd, or the terminal, is readable. */
void spot_follow(struct spot *spot);
void spot_answer(struct spot *spot);
