#include "daemon/archiver.h"

#include <malloc.h>
#include <sys/queue.h>

#include "audit/archive.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/thread.h"

#define CHECK_MS MINUTE_MS
#define RETRY_MS HOUR_MS
#define TITLE "The audit log"
/* The names of the archives that are known to be absent. */
#define TABLE_ABSENT "archives.absent"

struct job {
	STAILQ_ENTRY(job) link;
	struct store *store;
	struct op *op; /* NULL for one that was due */
	struct archiving archiving;
	pthread_t thread;
	bool started;
	atomic_bool done;
	json_t *made;
	struct error err;
};

struct archiver {
	struct store *store;
	int64_t age;
	struct alerts alerts;
	STAILQ_HEAD(, job) jobs; /* only the first runs */
	int64_t next_check;
	int64_t next_try;
	bool failing;
};

struct archiver *
archiver_open(struct store *store, int64_t age, struct alerts alerts)
{
	struct archiver *archiver = NEW(struct archiver);

	*archiver = (struct archiver){ store, age, alerts };
	STAILQ_INIT(&archiver->jobs);
	return archiver;
}

static void *
run(void *ctx)
{
	struct job *job = ctx;

	job->made = archive_run(job->store, &job->archiving, &job->err);
	malloc_trim(0);
	job->done = true;
	return NULL;
}

static void
start_first(struct archiver *archiver)
{
	struct job *job = STAILQ_FIRST(&archiver->jobs);

	if (!job || job->started || job->done)
		return;
	job->started = thread_start(&job->thread, "archive", run, job, &job->err);
	if (!job->started)
		job->done = true;
}

void
archiver_ask(struct archiver *archiver, struct op *op, int64_t before)
{
	struct job *job = NEW(struct job);

	job->store = archiver->store;
	job->op = op;
	job->archiving.before = before;
	job->archiving.user = op ? op->user : NULL;
	STAILQ_INSERT_TAIL(&archiver->jobs, job, link);
	start_first(archiver);
}

/* Once for each run of failures. */
static void
tell_failure(struct archiver *archiver, const struct error *err)
{
	autofree char *text = xasprintf("old records cannot be archived: %s", err->text);
	autobuf struct buf members = { 0 };

	archiver->next_try = clock_steady() + RETRY_MS;
	if (archiver->failing)
		return;
	emit_str(&members, "event", "archive_failed");
	emit_str(&members, "message", err->text);
	store_append(archiver->store, "store", buf_slice(&members));
	archiver->alerts.raise(archiver->alerts.ctx, TITLE, text);
}

static void
end_first(struct archiver *archiver)
{
	autofree struct job *job = STAILQ_FIRST(&archiver->jobs);

	STAILQ_REMOVE_HEAD(&archiver->jobs, link);
	if (job->started)
		pthread_join(job->thread, NULL);

	json_auto_t *made = job->made;

	if (job->op && made) {
		op_done(job->op, json_pack("{sO}", "archives", made));
	} else if (job->op) {
		op_fail(job->op, &job->err);
	} else if (!job->archiving.stop) {
		if (!made)
			tell_failure(archiver, &job->err);
		archiver->failing = !made;
	}
}

/* Moving an archive away is the operator's right; but it is also how one would hide records. */
static void
note_presence(struct archiver *archiver, const json_t *archive, struct buf *gone)
{
	struct slice file = json_slice(json_object_get(archive, "file"));
	bool present = json_is_true(json_object_get(archive, "present"));
	struct change change = { 0 };
	autobuf struct buf members = { 0 };
	autobuf struct buf unused = { 0 };
	bool was_absent;

	if (!store_get(archiver->store, TABLE_ABSENT, file, &unused, &was_absent, NULL) ||
	    present != was_absent)
		return;
	emit_str(&members, "event", present ? "archive_back" : "archive_gone");
	emit_slice(&members, "resource", file);
	change_record(&change, "store", buf_slice(&members));
	if (present) {
		change_delete(&change, TABLE_ABSENT, file);
	} else {
		change_put(&change, TABLE_ABSENT, file, SLICE("1"));
		if (gone->len == 0)
			buf_add(gone, file);
		else if (!slice_ends(buf_slice(gone), " and more"))
			buf_puts(gone, " and more");
	}
	store_commit(archiver->store, &change, NULL, NULL);
}

static void
check_presence(struct archiver *archiver)
{
	json_auto_t *archives = log_archives(archiver->store, NULL);
	autobuf struct buf gone = { 0 };

	for (size_t i = 0; i < json_array_size(archives); i++)
		note_presence(archiver, json_array_get(archives, i), &gone);
	if (gone.len == 0)
		return;
	buf_puts(&gone,
	         " left the folder of archives. Unless you moved that, someone is hiding old "
	         "records; `gatelatch audit archives` shows which");
	archiver->alerts.raise(archiver->alerts.ctx, TITLE, gone.data);
}

void
archiver_tick(struct archiver *archiver)
{
	const struct job *first = STAILQ_FIRST(&archiver->jobs);
	int64_t now = clock_steady();
	int64_t before;

	if (first && first->done) {
		end_first(archiver);
		start_first(archiver);
	}
	if (now < archiver->next_check || !store_writable(archiver->store, NULL))
		return;
	archiver->next_check = now + CHECK_MS;
	check_presence(archiver);
	if (STAILQ_EMPTY(&archiver->jobs) && now >= archiver->next_try &&
	    archive_is_due(archiver->store, archiver->age, &before))
		archiver_ask(archiver, NULL, before);
}

void
archiver_close(struct archiver *archiver)
{
	for (struct job *job; archiver && (job = STAILQ_FIRST(&archiver->jobs));) {
		job->archiving.stop = true;
		if (!job->started)
			error_set(&job->err, "the daemon is stopping; ask again");
		end_first(archiver);
	}
	free(archiver);
}
