#include "approvals/diff.h"

#include <sys/param.h>

#include "base/alloc.h"

#define CONTEXT ((size_t)3)
/* Myers' search is quadratic in the edits. Past this many, the middle is shown as replaced. */
#define MAX_EDITS 1000

struct line {
	struct slice text; /* with its newline */
	uint32_t hash;
	bool changed;
};

struct side {
	struct line *lines;
	size_t count;
};

/* A place in both texts. */
struct place {
	size_t old;
	size_t now;
};

static struct side
split(struct slice text)
{
	struct side side = { 0 };
	struct slice rest = text;
	struct slice field;
	size_t fields = 1;

	while (slice_split(&rest, '\n', &field))
		fields++;
	side.lines = xcalloc(fields, sizeof(*side.lines));
	for (rest = text; text.len > 0 && slice_split(&rest, '\n', &field);) {
		struct slice line = slice_head(text, field.len + 1);

		side.lines[side.count++] = (struct line){ line, slice_hash(line), false };
		text = slice_skip(text, line.len);
	}
	return side;
}

static bool
same(const struct line *a, const struct line *b)
{
	return a->hash == b->hash && slice_eq(a->text, b->text);
}

/* How far into the old text d edits get, on diagonal k. Row d has d + 1 cells. */
static int *
reach(int *trace, int d, int k)
{
	return &trace[d * (d + 1) / 2 + (k + d) / 2];
}

static bool
came_by_insert(int *trace, int d, int k)
{
	return k == -d || (k != d && *reach(trace, d - 1, k - 1) < *reach(trace, d - 1, k + 1));
}

static void
walk_back(int *trace, int d, int k, struct side old, struct side now)
{
	for (; d > 0; d--) {
		if (came_by_insert(trace, d, k)) {
			k++;
			now.lines[*reach(trace, d - 1, k) - k].changed = true;
		} else {
			k--;
			old.lines[*reach(trace, d - 1, k)].changed = true;
		}
	}
}

static bool
mark_shortest(struct side old, struct side now)
{
	int n = (int)old.count;
	int m = (int)now.count;
	int rows = MIN(n + m + 1, MAX_EDITS);
	autofree int *trace = xcalloc((size_t)rows * (rows + 1) / 2, sizeof(int));

	for (int d = 0; d < rows; d++) {
		for (int k = -d; k <= d; k += 2) {
			int x = 0;

			if (d > 0 && came_by_insert(trace, d, k))
				x = *reach(trace, d - 1, k + 1);
			else if (d > 0)
				x = *reach(trace, d - 1, k - 1) + 1;
			while (x < n && x - k < m && same(&old.lines[x], &now.lines[x - k]))
				x++;
			*reach(trace, d, k) = x;
			if (x == n && x - k == m) {
				walk_back(trace, d, k, old, now);
				return true;
			}
		}
	}
	return false;
}

static void
mark_changes(struct side old, struct side now)
{
	while (old.count > 0 && now.count > 0 && same(old.lines, now.lines)) {
		old = (struct side){ old.lines + 1, old.count - 1 };
		now = (struct side){ now.lines + 1, now.count - 1 };
	}
	while (old.count > 0 && now.count > 0 &&
	       same(&old.lines[old.count - 1], &now.lines[now.count - 1])) {
		old.count--;
		now.count--;
	}
	if (mark_shortest(old, now))
		return;
	for (size_t i = 0; i < old.count; i++)
		old.lines[i].changed = true;
	for (size_t i = 0; i < now.count; i++)
		now.lines[i].changed = true;
}

static bool
changed_at(struct side side, size_t i)
{
	return i < side.count && side.lines[i].changed;
}

/* The number of unchanged lines that follow a place. */
static size_t
quiet_run(struct side old, struct side now, struct place at)
{
	size_t n = 0;

	while (at.old + n < old.count && !changed_at(old, at.old + n) &&
	       !changed_at(now, at.now + n))
		n++;
	return n;
}

static void
put_line(struct buf *out, char sign, const struct line *line)
{
	buf_putc(out, sign);
	buf_add(out, line->text);
	if (!slice_ends(line->text, "\n"))
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void
put_context(struct buf *out, struct side old, struct place *at, size_t count)
{
	for (size_t i = 0; i < count; i++, at->old++, at->now++)
		put_line(out, ' ', &old.lines[at->old]);
}

static void
put_range(struct buf *out, char sign, size_t from, size_t to)
{
	buf_printf(out, " %c%zu", sign, to > from ? from + 1 : from);
	if (to - from != 1)
		buf_printf(out, ",%zu", to - from);
}

/* Writes the hunk that starts at *at, and moves past it. */
static void
put_hunk(struct buf *out, struct side old, struct side now, struct place *at)
{
	autobuf struct buf body = { 0 };
	struct place start = *at;
	size_t quiet = quiet_run(old, now, *at);
	bool last = false;

	while (!last) {
		put_context(&body, old, at, quiet);
		while (changed_at(old, at->old))
			put_line(&body, '-', &old.lines[at->old++]);
		while (changed_at(now, at->now))
			put_line(&body, '+', &now.lines[at->now++]);
		quiet = quiet_run(old, now, *at);
		last = quiet > 2 * CONTEXT ||
		       (at->old + quiet == old.count && at->now + quiet == now.count);
	}
	put_context(&body, old, at, quiet < CONTEXT ? quiet : CONTEXT);
	buf_puts(out, "@@");
	put_range(out, '-', start.old, at->old);
	put_range(out, '+', start.now, at->now);
	buf_puts(out, " @@\n");
	buf_add(out, buf_slice(&body));
}

void
diff_unified(struct buf *out, struct slice before, struct slice after)
{
	struct side old = split(before);
	struct side now = split(after);
	struct place at = { 0, 0 };

	mark_changes(old, now);
	for (;;) {
		size_t quiet = quiet_run(old, now, at);
		size_t skipped = quiet > CONTEXT ? quiet - CONTEXT : 0;

		if (at.old + quiet == old.count && at.now + quiet == now.count)
			break;
		at = (struct place){ at.old + skipped, at.now + skipped };
		put_hunk(out, old, now, &at);
	}
	free(old.lines);
	free(now.lines);
}
