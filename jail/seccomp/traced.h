/* The calls that --trace looks at, for both the filter and the launcher. */
#pragma once

#include <string.h>

#include "base/attr.h"

enum intent {
	INTENT_READ,
	INTENT_WRITE,
	INTENT_OPEN, /* the argument after the path says which */
};

struct traced_call {
	const char *name;
	unsigned path; /* which argument; unless it is the first, its folder comes before it */
	enum intent intent;
};

static inline const struct traced_call *
traced_call(const char *name)
{
	static const struct traced_call calls[] = {
		{ "open", 0, INTENT_OPEN },       { "openat", 1, INTENT_OPEN },
		{ "stat", 0, INTENT_READ },       { "newfstatat", 1, INTENT_READ },
		{ "statx", 1, INTENT_READ },      { "access", 0, INTENT_READ },
		{ "faccessat", 1, INTENT_READ },  { "faccessat2", 1, INTENT_READ },
		{ "execve", 0, INTENT_READ },     { "chdir", 0, INTENT_READ },
		{ "creat", 0, INTENT_WRITE },     { "truncate", 0, INTENT_WRITE },
		{ "mkdir", 0, INTENT_WRITE },     { "mkdirat", 1, INTENT_WRITE },
		{ "unlink", 0, INTENT_WRITE },    { "unlinkat", 1, INTENT_WRITE },
		{ "rmdir", 0, INTENT_WRITE },     { "rename", 0, INTENT_WRITE },
		{ "renameat", 3, INTENT_WRITE },  { "renameat2", 3, INTENT_WRITE },
		{ "symlinkat", 2, INTENT_WRITE }, { "linkat", 3, INTENT_WRITE },
	};

	for (size_t i = 0; i < COUNT(calls); i++)
		if (strcmp(calls[i].name, name) == 0)
			return &calls[i];
	return NULL;
}
