/* Aligned columns for a person to read. Cells are made safe for a terminal. */
#pragma once

#include "base/slice.h"

/* Start with TABLE, or with columns alone; add the cells row by row, then print. */
struct table {
	size_t columns;
	char **cells;
	size_t count;
};

#define TABLE(...) table_with((const char *const[]){ __VA_ARGS__, NULL })

/* A table with these headings, which end with NULL. */
struct table table_with(const char *const *headings);
/* NULL or empty text shows as "-". */
void table_add(struct table *table, const char *text);
/* Writes to stdout. */
void table_print(const struct table *table);
void table_free(struct table *table);

/* How many of a terminal's columns safe text takes, and as much of it as fits in so many. */
size_t width_of(struct slice text);
struct slice width_cut(struct slice text, size_t columns);
