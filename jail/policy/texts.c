/* A policy's lists of text, which end with NULL and borrow from its nodes. */
#include "base/alloc.h"
#include "jail/policy/reading.h"

bool
jail_read_text(const struct node *node, const char **out, struct error *err)
{
	*out = NULL;
	if (!node_text(node, out, err))
		return false;
	return *out || node_error(node, err, "this item is empty; put it in quotes, or remove it");
}

bool
jail_read_texts(const struct node *list, const char ***out, struct error *err)
{
	size_t count = 0;

	while (*out && (*out)[count])
		count++;
	*out = xreallocarray(*out, count + node_count(list) + 1, sizeof(**out));
	(*out)[count] = NULL;
	for (size_t i = 0; i < node_count(list); i++) {
		if (!jail_read_text(node_item(list, i), &(*out)[count], err))
			return false;
		(*out)[++count] = NULL;
	}
	return true;
}
