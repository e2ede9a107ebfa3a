/* The part of `harden` that puts the gateway itself in a jail, or takes it out. */
#pragma once

#include "cli/cli.h"
#include "host/harden/service.h"

/* Set the first four, and zero the rest, which it owns. */
struct jailing {
	const struct cli *cli;
	const struct site *site;
	const struct openclaw *oc;
	bool runs_outside; /* a gateway is running, and not in its jail */

	bool wanted;
	struct service service;
	json_t *moves; /* of its keys; or NULL */
	bool returns;  /* its keys, which a gateway outside the jail needs */
};

/* Appends to losses, which is NULL for an undo. */
MUST_USE bool jailing_plan(struct jailing *jailing, json_t *losses, struct error *err);
void jailing_show(const struct jailing *jailing);
bool jailing_changes(const struct jailing *jailing);
/* Asks about the keys, unless a flag has. was_running says whether to expect the gateway back. */
MUST_USE bool jailing_apply(struct jailing *jailing, bool was_running, struct error *err);
/* Adds its members to a JSON report, or with NULL says what is left to do. */
void jailing_tell(const struct jailing *jailing, json_t *report);
void jailing_free(struct jailing *jailing);
