#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"

void
unit_same(struct slice actual, const char *expected, const char *file, int line)
{
	if (slice_is(actual, expected) && (actual.ptr == NULL) == (expected == NULL))
		return;
	print_error("\"%.*s\" is not \"%s\"\n", SLICE_ARG(actual),
	            expected ? expected : "(absent)");
	_fail(file, line);
}

void
unit_contains(const char *text, const char *part, const char *file, int line)
{
	if (text && strstr(text, part))
		return;
	print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", part);
	_fail(file, line);
}

int
scratch_setup(void **state)
{
	const char *parent = getenv("TMPDIR");

	*state = xasprintf("%s/gatelatch-unit-XXXXXX", parent ? parent : "/tmp");
	return mkdtemp(*state) ? 0 : -1;
}

static int
remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
             UNUSED struct FTW *walk)
{
	return remove(path);
}

int
scratch_teardown(void **state)
{
	autofree char *path = *state;

	return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

json_t *
vectors_load(const char *name)
{
	char path[4096];
	struct buf text = { 0 };
	struct error err;
	struct slice line;

	snprintf(path, sizeof(path), "%s/../shared/vectors/%s", SOURCE_DIR, name);
	if (!file_read(path, (size_t)64 << 20, &text, &err)) {
		print_error("SKIPPED: the public vectors are absent: %s\n", err.text);
		if (getenv("CI"))
			fail();
		skip();
	}
	json_t *cases = json_array();
	for (struct slice rest = buf_slice(&text); slice_split(&rest, '\n', &line);) {
		if (line.len > 0)
			assert_int_equal(json_array_append_new(cases, json_parse(line, &err)), 0);
	}
	buf_free(&text);
	return cases;
}
