/* Finding values in params by the catalog's paths: keys joined by dots, "key[]" for each item. */
#pragma once

#include "base/scan.h"
#include "policies/catalog/catalog.h"

#define PARAM_KEY_SIZE 64

/* Gets a value's JSON. True ends the search. */
typedef bool value_fn(void *ctx, struct slice value);

/* Whether visit was true of a value at one of the paths. */
bool params_any(struct slice root, const struct node *paths, value_fn *visit, void *ctx);

/* The first value at one of the paths that is not null; else absent. */
struct slice params_first(struct slice root, const struct node *paths);

/* A string's text, which lies in scratch if it had escapes; another value's JSON. */
struct slice value_text(struct slice value, struct buf *scratch);

/* Whether a pattern fits some string that value holds, without regard to case. */
bool value_is_like(const struct node *patterns, struct slice value);

/* Whether a case applies to root. Its `ifConfig` and `ifAnswer` are left to the caller. */
bool when_applies(const struct when *when, struct slice root);

/* The first key of object that the list lacks, in quotes; else absent. */
struct slice params_unlisted(struct slice object, const struct node *list);

/* Appends the members of object, less the listed ones, as base/emit.h does. */
void params_copy(struct buf *out, struct slice object, const struct node *except);
/* Appends object, with true in place of each string, array or object that bulk names. */
void params_slim(struct buf *out, struct slice object, const struct node *bulk);
