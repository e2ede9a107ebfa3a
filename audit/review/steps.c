#include "audit/review/steps.h"

#include <inttypes.h>

#include "audit/story.h"
#include "base/alloc.h"
#include "base/scan.h"

#define WAITING 256
/* A run of reads is told as one step, until it has this many kinds. */
#define MAX_READS 40
/* OpenClaw's id for a call that tool_call makes starts so. */
#define NESTED "tool_search_code:"

struct step {
	struct buf line, text;
	struct record record;
	struct slice call; /* its toolCall, as JSON */
	json_t *reads;     /* by kind, if it is a run of them */
	int64_t repeats;
	char *jail; /* that it launched last */
	bool ended;
	bool hidden; /* a tool_call, whose own call is told in its place */
};

struct steps {
	const struct question *ask;
	struct step ring[WAITING];
	size_t first, end; /* counted from the start */
	json_t *quiet;     /* as keys, the jails whose exit says nothing new */
	json_t *jobs;      /* their names, by id */
};

struct steps *
steps_new(const struct question *ask)
{
	struct steps *steps = NEW(struct steps);

	steps->ask = ask;
	steps->quiet = json_object();
	steps->jobs = json_object();
	return steps;
}

static void
step_clear(struct step *step)
{
	buf_free(&step->line);
	buf_free(&step->text);
	json_decref(step->reads);
	free(step->jail);
	*step = (struct step){ 0 };
}

void
steps_free(struct steps *steps)
{
	for (size_t i = 0; i < WAITING; i++)
		step_clear(&steps->ring[i]);
	json_decref(steps->quiet);
	json_decref(steps->jobs);
	free(steps);
}

static bool
tell_oldest(struct steps *steps, struct error *err)
{
	struct step *step = &steps->ring[steps->first++ % WAITING];
	autobuf struct buf item = { 0 };
	bool hidden = step->hidden;
	const char *what;
	json_t *count;

	json_object_foreach (step->reads, what, count) {
		buf_printf(&step->text, "%s%s", step->text.len ? ", " : "read ", what);
		if (json_integer_value(count) > 1)
			buf_printf(&step->text, " (%" PRId64 " times)",
			           (int64_t)json_integer_value(count));
	}
	story_attach(&item, buf_slice(&step->line), buf_slice(&step->text), step->repeats);
	step_clear(step);
	return hidden || steps->ask->item(steps->ask->ctx, buf_slice(&item), err);
}

bool
steps_end(struct steps *steps, struct error *err)
{
	while (steps->first < steps->end)
		if (!tell_oldest(steps, err))
			return false;
	return true;
}

static struct step *
push(struct steps *steps, struct slice line, struct error *err)
{
	if (steps->end - steps->first == WAITING && !tell_oldest(steps, err))
		return NULL;

	struct step *step = &steps->ring[steps->end++ % WAITING];

	buf_add(&step->line, line);
	record_read(buf_slice(&step->line), &step->record);
	step->call = scan_get(buf_slice(&step->line), "toolCall");
	return step;
}

static bool
is(const struct record *record, enum field field, const char *text)
{
	return scan_string_is(record->fields[field], text);
}

/* The latest step of that turn and kind that has not ended. An absent method or call is any. */
static struct step *
find_open(struct steps *steps, const struct record *of, const char *kind, struct slice method,
          struct slice call)
{
	for (size_t i = steps->end; of->fields[FIELD_RUN].ptr && i-- > steps->first;) {
		struct step *step = &steps->ring[i % WAITING];
		const struct slice *fields = step->record.fields;

		if (!step->ended && is(&step->record, FIELD_KIND, kind) &&
		    slice_eq(fields[FIELD_RUN], of->fields[FIELD_RUN]) &&
		    (!method.ptr || slice_eq(scan_plain(fields[FIELD_METHOD]), method)) &&
		    (call.ptr ? slice_eq(step->call, call) : !step->hidden))
			return step;
	}
	return NULL;
}

static bool
fold_outcome(struct steps *steps, struct slice line, const struct record *record, const char *kind)
{
	struct slice call = scan_get(line, "toolCall");
	struct step *step = call.ptr ? find_open(steps, record, kind,
	                                         scan_plain(record->fields[FIELD_METHOD]), call)
	                             : NULL;

	if (!step)
		return false;
	step->ended = true;
	if (step->jail && scan_string_is(scan_get(line, "outcome"), "running"))
		json_object_del(steps->quiet, step->jail);
	if (!is(&step->record, FIELD_DECISION, "deny"))
		story_add(&step->text, line, "approval outcome exitCode error");
	return true;
}

/* What a jail blocked, and any end but a plain one, are steps of their own. */
static bool
fold_jail(struct steps *steps, struct slice line, const struct record *record)
{
	autofree char *jail = slice_dup(scan_plain(scan_get(line, "jail")));
	autofree char *method =
	    xasprintf("tool.%.*s", SLICE_ARG(scan_plain(scan_get(line, "tool"))));

	if (is(record, FIELD_EVENT, "exit"))
		return json_object_del(steps->quiet, jail) == 0 &&
		       scan_string_is(scan_get(line, "outcome"), "exited");

	struct step *step = find_open(steps, record, "tool", slice_of(method), NO_SLICE);

	if (!step || !is(record, FIELD_EVENT, "launch") || !is(record, FIELD_DECISION, "allow"))
		return false;
	json_object_set_new(steps->quiet, jail, json_true());
	free(step->jail);
	step->jail = TAKE(jail);
	return true;
}

static bool
fold(struct steps *steps, struct slice line, const struct record *record)
{
	if (is(record, FIELD_KIND, "jail"))
		return fold_jail(steps, line, record);
	if (is(record, FIELD_KIND, "outcome"))
		return fold_outcome(steps, line, record, "call");
	if (!is(record, FIELD_KIND, "tool"))
		return false;
	if (is(record, FIELD_EVENT, "outcome"))
		return fold_outcome(steps, line, record, "tool");

	struct step *outer = find_open(steps, record, "tool", SLICE("tool.tool_call"), NO_SLICE);

	if (outer && is(&outer->record, FIELD_DECISION, "allow") &&
	    slice_starts(scan_plain(scan_get(line, "toolCall")), NESTED))
		outer->hidden = true;
	return false;
}

static bool
add_read(struct steps *steps, struct slice line, const struct record *record, struct error *err)
{
	struct step *step = &steps->ring[(steps->end + WAITING - 1) % WAITING];
	struct slice resource = record->fields[FIELD_RESOURCE];
	autobuf struct buf what = { 0 };

	if (!step->reads || json_object_size(step->reads) == MAX_READS ||
	    !slice_eq(record->fields[FIELD_TOKEN], step->record.fields[FIELD_TOKEN])) {
		if (!(step = push(steps, line, err)))
			return false;
		step->reads = json_object();
	}
	step->repeats++;
	scan_string(record->fields[FIELD_METHOD], &what);
	if (resource.ptr)
		buf_printf(&what, " %.*s", SLICE_ARG(resource));
	tally_add(step->reads, buf_slice(&what));
	return true;
}

static bool
note_name(void *name, struct slice line, UNUSED struct error *err)
{
	buf_truncate(name, 0);
	scan_string(scan_get(line, "name"), name);
	return true;
}

/* A call names a job by its id, and the job's versions have its name. */
static bool
name_job(struct steps *steps, const struct record *record, struct slice *name, struct error *err)
{
	struct slice id = scan_plain(record->fields[FIELD_RESOURCE]);
	autofree char *resource = xasprintf("job:%.*s", SLICE_ARG(id));
	autofilter struct filter filter = { 0 };
	autobuf struct buf found = { 0 };

	if (!id.ptr || !slice_starts(scan_plain(record->fields[FIELD_METHOD]), "cron."))
		return true;
	if (!json_object_get(steps->jobs, resource)) {
		filter_want(&filter, FIELD_KIND, SLICE("version"));
		filter_want(&filter, FIELD_RESOURCE, slice_of(resource));
		if (!log_each(steps->ask->store, &filter, WHOLE_LOG, note_name, &found, err))
			return false;
		json_object_set_new(steps->jobs, resource,
		                    found.len ? json_text(buf_slice(&found)) : json_null());
	}
	*name = json_slice(json_object_get(steps->jobs, resource));
	return true;
}

bool
steps_add(void *ctx, struct slice line, struct error *err)
{
	struct steps *steps = ctx;
	struct slice job = NO_SLICE;
	struct record record;

	record_read(line, &record);
	if (story_is_read(line))
		return add_read(steps, line, &record, err);
	if (fold(steps, line, &record))
		return true;

	struct step *step = push(steps, line, err);

	if (!step || !name_job(steps, &record, &job, err))
		return false;
	step->repeats = 1;
	story_text_of_job(&step->text, line, job);
	return true;
}
