#include "analysis/learn.h"

#include "base/alloc.h"
#include "base/scan.h"
#include "scopes/scope.h"

struct lesson {
	json_t *used;     /* for each scope, the number of allowed calls that needed it */
	json_t *held;     /* for each approval, a list of its calls' scopes */
	json_t *rejected; /* a set of approvals */
	json_int_t allowed, denied;
};

struct lesson *
lesson_new(void)
{
	struct lesson *lesson = NEW(struct lesson);

	*lesson = (struct lesson){ json_object(), json_object(), json_object() };
	return lesson;
}

void
lesson_free(struct lesson *lesson)
{
	json_decref(lesson->used);
	json_decref(lesson->held);
	json_decref(lesson->rejected);
	free(lesson);
}

static void
count(json_t *counts, struct slice scope, json_int_t more)
{
	json_int_t old = json_integer_value(json_object_getn(counts, scope.ptr, scope.len));

	json_object_setn_new(counts, scope.ptr, scope.len, json_integer(old + more));
}

static void
count_list(json_t *counts, struct slice list)
{
	struct slice text;
	struct scope scope;
	struct error err;

	while (slice_split(&list, ' ', &text)) {
		if (text.len > 0 && scope_parse(text, &scope, &err))
			count(counts, text, 1);
	}
}

static void
add_call(struct lesson *lesson, struct slice record, struct slice approval)
{
	autobuf struct buf scopes = { 0 };
	struct slice decision = scan_get(record, "decision");

	(void)scan_string(scan_get(record, "scope"), &scopes);
	buf_putc(&scopes, ' ');
	(void)scan_string(scan_get(record, "also"), &scopes);
	if (scan_string_is(decision, "deny")) {
		lesson->denied++;
	} else if (!approval.ptr) {
		lesson->allowed++;
		count_list(lesson->used, buf_slice(&scopes));
	} else {
		if (!json_object_getn(lesson->held, approval.ptr, approval.len))
			json_object_setn_new(lesson->held, approval.ptr, approval.len,
			                     json_array());
		json_array_append_new(json_object_getn(lesson->held, approval.ptr, approval.len),
		                      json_text(buf_slice(&scopes)));
	}
}

void
lesson_add(struct lesson *lesson, struct slice record)
{
	struct slice kind = scan_get(record, "kind");
	struct slice approval = scan_plain(scan_get(record, "approval"));

	if (scan_string_is(kind, "call"))
		add_call(lesson, record, approval);
	else if (scan_string_is(kind, "approval") && approval.ptr &&
	         scan_string_is(scan_get(record, "event"), "denied"))
		json_object_setn_new(lesson->rejected, approval.ptr, approval.len, json_true());
}

static bool
covers(const char *held, const char *wanted)
{
	struct scope a;
	struct scope b;
	struct error err;

	return scope_parse(slice_of(held), &a, &err) && scope_parse(slice_of(wanted), &b, &err) &&
	       scope_covers(a, b);
}

/* New counts, in which each scope has gone to the widest of those that cover it. */
static json_t *
folded(json_t *counts)
{
	json_t *result = json_object();
	const char *scope;
	const char *other;
	json_t *calls;
	json_t *unused;

	json_object_foreach (counts, scope, calls) {
		const char *widest = scope;

		json_object_foreach (counts, other, unused) {
			if (strlen(other) < strlen(widest) && covers(other, widest))
				widest = other;
		}
		count(result, slice_of(widest), json_integer_value(calls));
	}
	return result;
}

/* New counts, in which each of the longest resources has lost its last step. */
static json_t *
widened(json_t *counts)
{
	json_t *result = json_object();
	size_t longest = 0;
	const char *scope;
	json_t *calls;

	json_object_foreach (counts, scope, calls) {
		if (strchr(scope, ':') != strrchr(scope, ':') && strlen(scope) > longest)
			longest = strlen(scope);
	}
	json_object_foreach (counts, scope, calls) {
		struct slice text = slice_of(scope);

		if (text.len == longest && strchr(scope, ':') != strrchr(scope, ':')) {
			while (!strchr(":./", text.ptr[--text.len]))
				continue;
		}
		count(result, text, json_integer_value(calls));
	}
	return result;
}

static int
by_scope(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static json_t *
sorted(json_t *counts)
{
	autofree const char **names = xcalloc(json_object_size(counts) + 1, sizeof(*names));
	json_t *list = json_array();
	size_t total = 0;
	const char *scope;
	json_t *calls;

	json_object_foreach (counts, scope, calls)
		names[total++] = scope;
	qsort((void *)names, total, sizeof(*names), by_scope);
	for (size_t i = 0; i < total; i++)
		json_array_append_new(list, json_pack("{ss sO}", "scope", names[i], "calls",
		                                      json_object_get(counts, names[i])));
	return list;
}

json_t *
lesson_result(const struct lesson *lesson)
{
	json_auto_t *used = json_copy(lesson->used);
	json_int_t calls = lesson->allowed;
	json_int_t refused = lesson->denied;
	const char *approval;
	json_t *lists;

	json_object_foreach (lesson->held, approval, lists) {
		bool rejected = json_object_get(lesson->rejected, approval);

		*(rejected ? &refused : &calls) += (json_int_t)json_array_size(lists);
		for (size_t i = 0; !rejected && i < json_array_size(lists); i++)
			count_list(used, json_slice(json_array_get(lists, i)));
	}

	json_auto_t *least = folded(used);

	/* A token holds only so many scopes. Each round shortens one, so the rounds are few. */
	for (size_t round = 0; json_object_size(least) > SCOPES_MAX && round < SCOPE_MAX_LEN;
	     round++) {
		json_auto_t *wider = widened(least);

		json_decref(least);
		least = folded(wider);
	}
	return json_pack("{sI sI so}", "calls", calls, "refused", refused, "scopes", sorted(least));
}
