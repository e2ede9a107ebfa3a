/*
 * The daemon's side of jails. A launcher stays in the call jail.launch while its jail lives, so the
 * open calls are the list of jails, and one that breaks off is a launcher that was killed.
 */
#pragma once

#include "control/op.h"

struct jails;

/* Copied; what it points to must outlive the jails. */
struct jails_env {
	const struct config *config;
	struct redactor *redactor;
	struct tokens *tokens;
	struct throttle *throttle;
	const struct turns *turns;
	struct networks *networks;
	const bool *stopping; /* whether the daemon is */
};

/* Their module is a struct jails. */
extern const struct op_type jails_ops[];

struct jails *jails_open(const struct jails_env *env);
/* Answers each jail.stop whose jails have all ended, or that has waited too long. */
void jails_answer_stops(struct jails *jails);
void jails_close(struct jails *jails);
