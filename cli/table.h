/* Aligned columns for a person to read. Cells are made safe for a terminal. */
#pragma once

#include "base/slice.h"

/* Set columns, add the cells row by row, headings first, then print. */
struct table {
	size_t columns;
	char **cells;
	size_t count;
};

/* NULL or empty text shows as "-". */
void table_add(struct table *table, const char *text);
/* Writes to stdout. */
void table_print(const struct table *table);
void table_free(struct table *table);
