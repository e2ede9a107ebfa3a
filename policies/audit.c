#include "policies/audit.h"

#include "base/units.h"

bool
audit_rules_read(size_t *chat_bytes, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "chatText", NULL };
	const struct node *chat = node_get(node, "chatText");
	const char *text = NULL;
	int64_t bytes = 0;

	if (!node_map(node, keys, err) || !node_text(chat, &text, err))
		return false;
	if (!text)
		return true;
	if (strcmp(text, "all") == 0) {
		*chat_bytes = SIZE_MAX;
		return true;
	}
	if (strcmp(text, "none") != 0 && !size_parse(slice_of(text), &bytes, err))
		return node_error(chat, err, "chatText is all, none, or a size such as 200 or 4k");
	*chat_bytes = (size_t)bytes;
	return true;
}
