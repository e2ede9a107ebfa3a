#include "host/gateway/known.h"

#include "base/embed.h"

EMBED(known_text, "host/gateway/known.yaml")

struct node *
known_load(void)
{
	struct error ignored;

	return node_parse("known.yaml", known_text(), &ignored);
}
