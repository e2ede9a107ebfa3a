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
width_of_point(uint32_t point)
{
	static locale_t unicode;

	if (point < 0x80)
		return 1;
	/* wcwidth knows only ASCII in the C locale. */
	unicode = unicode ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

	locale_t before = uselocale(unicode);
	int width = wcwidth((wchar_t)point);

	uselocale(before);
	return (size_t)abs(width);
}

size_t
width_of(struct slice text)
{
	size_t width = 0;
	uint32_t point;

	for (size_t len; (len = utf8_decode(text, &point)) > 0; text = slice_skip(text, len))
		width += width_of_point(point);
	return width;
}

struct slice
width_cut(struct slice text, size_t columns)
{
	size_t end = 0, width = 0;
	uint32_t point;

	for (size_t len; (len = utf8_decode(slice_skip(text, end), &point)) > 0 &&
	                 (width += width_of_point(point)) <= columns;)
		end += len;
	return slice_head(text, end);
}

void
table_print(const struct table *table)
{
	autofree size_t *widths = xcalloc(table->columns, sizeof(size_t));

	for (size_t i = 0; i < table->count; i++) {
		size_t width = width_of(slice_of(table->cells[i]));
		if (width > widths[i % table->columns])
			widths[i % table->columns] = width;
	}
	for (size_t i = 0; i < table->count; i++) {
		size_t column = i % table->columns;
		if (column + 1 == table->columns)
			puts(table->cells[i]);
		else
			printf("%s%*s", table->cells[i],
			       (int)(widths[column] - width_of(slice_of(table->cells[i])) + 2), "");
	}
}

void
table_free(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->cells[i]);
	free(TAKE(table->cells));
	table->count = 0;
}
