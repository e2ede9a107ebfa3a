/* The rounds, and the calls that they are made of. */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "gateway/halt/private.h"

#define ROUND_MS (2 * SECOND_MS)

void
halt_record(const struct halt *halt, struct change *change, const char *event, const char *key,
            const char *name)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	redact_emit_text(halt->env.redactor, &members, key, slice_of(name));
	change_record(change, "lockdown", buf_slice(&members));
}

void
halt_fail(struct halt *halt, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	halt->busy = true;
	if (halt->problem)
		return;
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	halt->problem = buf_take(&text);
}

static void
end_round(struct halt *halt)
{
	if (halt->problem && !slice_is(slice_of(halt->last_problem), halt->problem))
		halt->env.failed(halt->env.ctx, halt->problem);
	free(halt->last_problem);
	halt->last_problem = TAKE(halt->problem);
	halt->halted = halt->lockdown && !halt->busy;
	halt->swept |= halt->halted;
	halt->due = clock_steady() + ROUND_MS;
}

static const char *
obstacle(void *ctx)
{
	const struct halt *halt = ((const struct step *)ctx)->halt;

	return halt->env.lockdown(halt->env.ctx) == halt->lockdown ? NULL : "it is out of date";
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	autofree struct step *step = ctx;
	struct halt *halt = step->halt;
	bool ok = answer->status == ANSWER_OK;
	json_auto_t *body =
	    ok || answer->status == ANSWER_ERROR ? json_parse(answer->body, NULL) : NULL;

	if (body)
		step->done(step, ok, body);
	else
		halt->busy = true;
	if (body && !ok)
		halt_fail(halt, "the gateway refused %s: %.200s", step->method,
		          json_get_str(body, "message") ?: "no reason given");
	json_decref(step->params);
	if (--halt->open_steps == 0)
		end_round(halt);
}

/* A disk that fails must not keep things running, so its error is passed over. */
static void
send_now(void *ctx, UNUSED const struct error *err)
{
	struct step *step = ctx;
	autobuf struct buf params = { 0 };

	json_append(&params, step->params);
	caller_call(
	    step->halt->env.gateway,
	    (struct outcall){ step->method, buf_slice(&params), step->native, on_answer, step },
	    obstacle);
}

static struct step *
step_open(const struct step *step)
{
	struct step *copy = NEW(struct step);

	*copy = *step;
	step->halt->open_steps++;
	return copy;
}

void
step_send(struct step step)
{
	send_now(step_open(&step), NULL);
}

void
step_send_after_store(struct step step)
{
	store_commit(step.halt->env.store, &(struct change){ 0 }, send_now, step_open(&step));
}

void
halt_tick(struct halt *halt)
{
	bool lockdown = halt->env.lockdown(halt->env.ctx);

	if (halt->open_steps > 0 || (lockdown == halt->lockdown && clock_steady() < halt->due))
		return;
	if (lockdown != halt->lockdown) {
		halt->halted = halt->swept = false;
		free(TAKE(halt->last_problem));
	}
	halt->lockdown = lockdown;
	halt->busy = false;
	if (lockdown) {
		jobs_pause(halt);
		turns_end(halt);
	} else {
		jobs_restore(halt);
	}
	if (halt->open_steps == 0)
		end_round(halt);
}

void
halt_describe(const struct halt *halt, json_t *object)
{
	json_t *paused = json_array(), *restore;
	const char *id;

	json_object_foreach (halt->jobs, id, restore)
		if (json_is_true(restore))
			json_array_append_new(paused, json_string(id));
	json_object_set_new(object, "pausedJobs", paused);
	if (halt->env.lockdown(halt->env.ctx))
		json_object_set_new(object, "halted", json_boolean(halt->halted));
	if (halt->last_problem)
		json_object_set_new(object, "problem", json_text(slice_of(halt->last_problem)));
}

struct halt *
halt_open(const struct halt_env *env, struct error *err)
{
	struct halt *halt = NEW(struct halt);

	*halt = (struct halt){ *env, json_object(), json_object(), json_object() };
	if (jobs_load(halt, err))
		return halt;
	halt_close(halt);
	return NULL;
}

void
halt_close(struct halt *halt)
{
	json_decref(halt->jobs);
	json_decref(halt->restored);
	json_decref(halt->spared);
	free(halt->problem);
	free(halt->last_problem);
	free(halt);
}
