/*
 * A YAML (or JSON) file as a tree whose nodes know their line, and readers whose errors name the
 * file, the line and the nearest valid word. Every error has the reason REASON_CONFIG.
 */
#pragma once

#include "base/bucket.h"
#include "base/error.h"
#include "base/slice.h"

enum yaml_kind {
	NODE_NULL,
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP,
};

/* The root owns the tree. Duplicate keys, aliases, tags and second documents are refused. */
struct node {
	enum yaml_kind kind;
	const char *file;
	unsigned line;
	char *key;             /* for a member of a map */
	char *text;            /* for NODE_TEXT */
	struct node *children; /* in the file's order */
	size_t count;
};

MUST_USE struct node *node_load(const char *path, struct error *err);
/* name stands for the file in messages. */
MUST_USE struct node *node_parse(const char *name, struct slice text, struct error *err);
void node_free(struct node *root);
/* For CLEANUP. */
void node_cleanup(struct node **root);

/* NULL if map is NULL, or the key is missing or has no value; so calls can nest. */
const struct node *node_get(const struct node *map, const char *key);

/* "FILE:LINE: text". Always false. */
#define node_error(node, err, ...) error_false(node_fill((node), (err), __VA_ARGS__))
struct error *node_fill(const struct node *node, struct error *err, const char *format, ...)
    PRINTF(3, 4);
/* Says that word is no known `what`, and suggests the nearest of names, which ends with NULL. */
bool node_unknown(const struct node *node, const char *what, const char *word,
                  const char *const *names, struct error *err);

/*
 * Each reader passes for a NULL or empty node and leaves *out alone, so set the default first.
 * Arrays of names end with NULL. Text is borrowed from the tree.
 */

/* A map whose keys are all among keys; any keys if that is NULL. */
MUST_USE bool node_map(const struct node *node, const char *const *keys, struct error *err);
MUST_USE bool node_text(const struct node *node, const char **out, struct error *err);
MUST_USE bool node_bool(const struct node *node, bool *out, struct error *err);
MUST_USE bool node_int(const struct node *node, int64_t min, int64_t max, int64_t *out,
                       struct error *err);
MUST_USE bool node_duration(const struct node *node, int64_t *ms, struct error *err);
MUST_USE bool node_size(const struct node *node, int64_t *bytes, struct error *err);
MUST_USE bool node_choice(const struct node *node, const char *const *names, int *index,
                          struct error *err);

/* A list's items. A lone value counts as a list of one, and NULL as an empty one. */
size_t node_count(const struct node *node);
const struct node *node_item(const struct node *node, size_t index);
/* Reads "30/min", "5/10s" or "unlimited". node is not NULL. */
MUST_USE bool node_rate(const struct node *node, struct rate *rate, struct error *err);
