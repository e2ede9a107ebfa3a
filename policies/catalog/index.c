#include "policies/catalog/catalog.h"

#include "base/alloc.h"
#include "base/text.h"

#define FIRST_SLOTS 64

/* The slot that holds name, or the free one where it belongs. */
static size_t
probe(const struct index *index, struct slice name)
{
	size_t at = slice_hash(name) & index->mask;

	while (index->slots[at] && !slice_eq(index->items[index->slots[at] - 1].name, name))
		at = (at + 1) & index->mask;
	return at;
}

static void
grow(struct index *index)
{
	size_t size = index->slots ? 2 * (index->mask + 1) : FIRST_SLOTS;

	free(index->slots);
	index->slots = xcalloc(size, sizeof(*index->slots));
	index->items = xreallocarray(index->items, size / 2, sizeof(*index->items));
	index->mask = size - 1;
	for (size_t i = 0; i < index->count; i++)
		index->slots[probe(index, index->items[i].name)] = (uint32_t)i + 1;
}

const struct group *
index_find(const struct index *index, struct slice name)
{
	uint32_t slot = index->slots ? index->slots[probe(index, name)] : 0;

	return slot ? index->items[slot - 1].group : NULL;
}

bool
index_add(struct index *index, const char *name, const struct group *group)
{
	if (index_find(index, slice_of(name)))
		return false;
	if (!index->slots || 2 * index->count > index->mask)
		grow(index);

	size_t at = probe(index, slice_of(name));

	index->items[index->count++] = (struct named){ slice_of(name), group };
	index->slots[at] = (uint32_t)index->count;
	return true;
}

const char *
index_nearest(const struct index *index, struct slice name)
{
	struct nearest nearest = { .word = name };

	for (size_t i = 0; i < index->count; i++)
		nearest_offer(&nearest, index->items[i].name.ptr);
	return nearest.best;
}

void
index_free(struct index *index)
{
	free(index->items);
	free(index->slots);
}

bool
list_read(const struct node *node, const struct node **list, struct error *err)
{
	for (size_t i = 0; i < node_count(node); i++) {
		if (node_item(node, i)->kind != NODE_TEXT)
			return node_error(
			    node_item(node, i), err,
			    "expected a word or a list of words; quote text that holds "
			    "\": \", and write a scope without spaces");
	}
	*list = node;
	return true;
}

const char *
list_text(const struct node *list, size_t index)
{
	return node_item(list, index)->text;
}

bool
list_has(const struct node *list, struct slice text)
{
	for (size_t i = 0; i < node_count(list); i++) {
		if (slice_is(text, list_text(list, i)))
			return true;
	}
	return false;
}
