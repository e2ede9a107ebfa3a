/*
 * The scope grammar, area:action[:resource]. Without a resource a scope covers all. A resource
 * may hold '*', and covers what lies beneath it: "main" covers "main/SOUL.md", and in the config
 * area "tools.web" covers "tools.web.search". The policy knows which scopes exist; this does not.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define SCOPE_MAX_LEN 255
#define SCOPES_MAX 128

/* Both point into the text that was parsed. */
struct scope {
	struct slice name;     /* area:action */
	struct slice resource; /* absent: all */
};

/* A set, in the order given. Zeroed, it is empty. It owns its items and their text. */
struct scopes {
	struct scope *items;
	size_t count;
};

#define autoscopes CLEANUP(scopes_free)

MUST_USE bool scope_parse(struct slice text, struct scope *scope, struct error *err);
/* Whether held grants all that wanted does. wanted's resource may be a pattern too. */
bool scope_covers(struct scope held, struct scope wanted);

void scopes_free(struct scopes *set);
/* Adds a copy of one scope, unless the set has it already. */
MUST_USE bool scopes_add(struct scopes *set, struct slice text, struct error *err);
/* Adds each of a list that is separated by spaces, as OAuth's `scope` is. */
MUST_USE bool scopes_parse(struct scopes *set, struct slice list, struct error *err);
MUST_USE bool scopes_merge(struct scopes *set, const struct scopes *more, struct error *err);
/* Appends the list that scopes_parse reads. */
void scopes_format(struct buf *out, const struct scopes *set);
/* An item as terminated text, borrowed from the set. */
const char *scopes_text(const struct scopes *set, size_t index);

bool scopes_cover(const struct scopes *set, struct scope wanted);
/* Whether the set has that area:action, for any resource at all. */
bool scopes_mention(const struct scopes *set, struct slice name);
/* Whether the set has method:NAME. */
bool scopes_name_method(const struct scopes *set, struct slice method);
/* The first scope of narrow that wide does not cover, borrowed; NULL if there is none. */
const char *scopes_excess(const struct scopes *narrow, const struct scopes *wide);
