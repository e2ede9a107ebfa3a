/* The approvers' web console: a listener of its own, on which a browser runs the CLI's ops. */
#pragma once

#include "control/dispatch.h"
#include "privsep/helper.h"

struct console;

/* Copied; what it points to must outlive the console. */
struct console_env {
	struct loop *loop;
	struct helpers *helpers;
	const struct config *config;
	struct store *store;
	struct approvals *approvals;
	struct gate *gate; /* to record refusals */
	struct dispatcher *dispatcher;

	void *ctx;
	/* Appends the text of /metrics. */
	void (*metrics)(void *ctx, struct buf *out);
};

/* Their module is a struct console. */
extern const struct op_type console_ops[];

MUST_USE struct console *console_open(const struct console_env *env, struct error *err);
void console_tick(struct console *console);
/* Takes a renewed certificate. */
void console_reload(struct console *console);
void console_stop(struct console *console);
void console_close(struct console *console);

/* The origin at which a browser should open a console that has that port. The caller frees it. */
MUST_USE char *console_origin(const struct listener_config *config, unsigned port);
