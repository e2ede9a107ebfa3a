#include "control/op.h"

#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"

#define MAX_BACKLOG ((size_t)64 << 20)

struct running {
	struct op op;
	struct op_sink sink;
	void (*gone)(struct op *op);
	void (*room)(struct op *op);
	struct timer drop;
	bool left;
};

static struct running *
running_of(const struct op *op)
{
	return CONTAINER(op, struct running, op);
}

struct op *
op_new(const struct op *call, struct op_sink sink)
{
	struct running *running = NEW(struct running);

	running->op = *call;
	running->op.name = xstrdup(call->name);
	running->op.user = xstrdup(call->user);
	running->op.params = call->params ? json_incref(call->params) : json_object();
	running->sink = sink;
	return &running->op;
}

bool
op_params(const struct op *op, struct error *err, const char *format, ...)
{
	json_error_t fault;
	va_list args;

	va_start(args, format);
	int failed = json_vunpack_ex(op->params, &fault, 0, format, args);
	va_end(args);
	return !failed ||
	       error_as(err, REASON_USAGE, "wrong params for %s: %s", op->name, fault.text);
}

bool
op_left(const struct op *op)
{
	return running_of(op)->left;
}

void
op_on_gone(struct op *op, void (*gone)(struct op *op))
{
	running_of(op)->gone = gone;
}

void
op_on_room(struct op *op, void (*room)(struct op *op))
{
	running_of(op)->room = room;
}

void
op_drained(struct op *op)
{
	if (running_of(op)->room)
		running_of(op)->room(op);
}

void
op_abandon(struct op *op)
{
	struct running *running = running_of(op);

	running->left = true;
	timer_stop(&running->drop);
	if (running->gone)
		running->gone(op);
}

static void
drop_peer(void *ctx)
{
	struct running *running = ctx;

	running->sink.ended(running->sink.ctx, false);
	op_abandon(&running->op);
}

size_t
op_lines(struct op *op, struct slice lines)
{
	struct running *running = running_of(op);

	return running->left || running->drop.running
	           ? 0
	           : running->sink.write(running->sink.ctx, lines);
}

void
op_item(struct op *op, struct slice item)
{
	autobuf struct buf line = { 0 };

	rpc_format_item(&line, item);
	/* Later, since the handler does not expect its op to end inside this call. */
	if (op_lines(op, buf_slice(&line)) > MAX_BACKLOG)
		timer_start(&running_of(op)->drop, op->dispatcher->loop, 0, drop_peer,
		            running_of(op));
}

static void
finish(struct op *op, struct slice line)
{
	autofree struct running *running = running_of(op);
	bool complete = running->drop.running == NULL;

	timer_stop(&running->drop);
	if (!running->left && complete)
		running->sink.write(running->sink.ctx, line);
	if (!running->left)
		running->sink.ended(running->sink.ctx, complete);
	json_decref(op->params);
	free((char *)op->name);
	free((char *)op->user);
}

void
op_done_text(struct op *op, struct slice result)
{
	autobuf struct buf line = { 0 };

	buf_puts(&line, "{\"ok\":true,\"result\":");
	buf_add(&line, result);
	buf_puts(&line, "}\n");
	finish(op, buf_slice(&line));
}

void
op_done(struct op *op, json_t *result)
{
	json_auto_t *owned = result ? result : json_object();
	autobuf struct buf text = { 0 };

	json_append(&text, owned);
	op_done_text(op, buf_slice(&text));
}

static void
record_refusal(const struct op *op)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", REASON_NOT_PERMITTED);
	emit_str(&members, "user", op->user);
	emit_str(&members, "method", op->name);
	store_append_anonymous(op->dispatcher->store, REASON_NOT_PERMITTED, buf_slice(&members));
}

void
op_fail(struct op *op, const struct error *err)
{
	autobuf struct buf line = { 0 };

	if (strcmp(err->reason, REASON_NOT_PERMITTED) == 0)
		record_refusal(op);
	failure_format(&line, err);
	finish(op, buf_slice(&line));
}

void
op_end(void *op, const struct error *err)
{
	if (err)
		op_fail(op, err);
	else
		op_done(op, NULL);
}

void
failure_format(struct buf *out, const struct error *err)
{
	buf_puts(out, "{\"ok\":false,\"error\":{");
	emit_str(out, "reason", err->reason);
	emit_str(out, "message", err->text);
	buf_puts(out, "}}\n");
}
