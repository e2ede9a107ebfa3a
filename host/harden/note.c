#include "host/harden/note.h"

void
harden_note(json_t *list, const char *kind, const char *name, const char *why, const char *fix)
{
	json_array_append_new(
	    list, json_pack("{ssssssss}", "kind", kind, "name", name, "why", why, "fix", fix));
}
