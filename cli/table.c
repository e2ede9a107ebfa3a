#include "cli/table.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/text.h"

void
table_add(struct table *table, const char *text)
{
	struct buf shown = { 0 };

	text_show(&shown, slice_of(text && text[0] ? text : "-"));
	table->cells = xreallocarray(table->cells, table->count + 1, sizeof(char *));
	table->cells[table->count++] = buf_take(&shown);
}

struct table
table_with(const char *const *headings)
{
	struct table table = { 0 };

	for (; headings[table.columns]; table.columns++)
		table_add(&table, headings[table.columns]);
	return table;
}

static size_t
width_of(const char *cell)
{
	struct slice rest = slice_of(cell);
	size_t width = 0;
	uint32_t point;

	for (size_t len; (len = utf8_decode(rest, &point)) > 0; rest = slice_skip(rest, len))
		width += abs(wcwidth((wchar_t)point));
	return width;
}

void
table_print(const struct table *table)
{
	autofree size_t *widths = xcalloc(table->columns, sizeof(size_t));
	/* wcwidth knows only ASCII in the C locale. */
	locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t before = uselocale(unicode);

	for (size_t i = 0; i < table->count; i++) {
		size_t width = width_of(table->cells[i]);
		if (width > widths[i % table->columns])
			widths[i % table->columns] = width;
	}
	for (size_t i = 0; i < table->count; i++) {
		size_t column = i % table->columns;
		if (column + 1 == table->columns)
			puts(table->cells[i]);
		else
			printf("%s%*s", table->cells[i],
			       (int)(widths[column] - width_of(table->cells[i]) + 2), "");
	}
	uselocale(before);
	if (unicode)
		freelocale(unicode);
}

void
table_free(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->cells[i]);
	free(TAKE(table->cells));
	table->count = 0;
}
