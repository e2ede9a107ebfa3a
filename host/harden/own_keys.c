#include "host/harden/own_keys.h"

#include "base/random.h"
#include "host/gateway/known.h"
#include "host/harden/keys.h"
#include "host/harden/note.h"
#include "host/harden/program.h"

#define SCRIPT "keys/main.js"

/* What plugin/keys/main.js needs to know. */
static json_t *
order_for(const struct openclaw *oc, const char *verb)
{
	json_t *files = openclaw_files(oc);

	json_array_append_new(files, json_string(oc->path));
	return json_pack("{ss ss ss sO so}", "verb", verb, "state", oc->state, "home",
	                 oc->user_home, "config", oc->config, "files", files);
}

static json_t *
usual_urls(const struct node *services)
{
	json_t *urls = json_object();

	for (size_t i = 0; i < services->count; i++) {
		const char *host = node_item(&services->children[i], 0)->text;

		if (host[0] != '*')
			json_object_set_new(
			    urls, services->children[i].key,
			    json_sprintf("%s%s", strchr(host, '/') ? "" : "https://", host));
	}
	return urls;
}

json_t *
own_keys_find(const struct openclaw *oc, const struct config *ours, json_t *losses,
              struct error *err)
{
	CLEANUP(node_cleanup) struct node *known = known_load();
	json_auto_t *order = order_for(oc, "find");

	json_object_set_new(order, "urls", usual_urls(node_get(known, "services")));

	json_auto_t *found = program_script(SCRIPT, oc, order, err);
	json_t *moves = json_object_get(found, "moves"), *each;
	size_t i;

	json_array_foreach (json_object_get(found, "stays"), i, each)
		harden_note(losses, "key", json_get_str(each, "what"), json_get_str(each, "why"),
		            json_get_str(each, "fix"));
	json_array_foreach (moves, i, each) {
		char random[17];

		/* An agent that guessed a placeholder could make the gateway use it in a fetch. */
		random_name(random, sizeof(random));
		json_object_set_new(each, "name",
		                    json_sprintf("%s-%s", json_get_str(each, "service"), random));
	}
	return found && keys_check(moves, ours, err) ? json_incref(moves) : NULL;
}

/* Takes pairs, each of [old, new]. */
static json_t *
swap(const struct openclaw *oc, json_t *pairs, struct error *err)
{
	json_auto_t *order = order_for(oc, "swap");

	json_object_set_new(order, "pairs", pairs);
	return program_script(SCRIPT, oc, order, err);
}

bool
own_keys_move(const json_t *moves, const struct openclaw *oc, const struct config *ours,
              struct buf *notes, struct error *err)
{
	json_t *pairs, *each;
	size_t i;

	/* First, so that at no moment a key is nowhere. */
	if (!keys_store(moves, ours, err))
		return false;
	pairs = json_array();
	json_array_foreach (moves, i, each)
		json_array_append_new(pairs, json_pack("[Oo]", json_object_get(each, "key"),
		                                       json_sprintf(PLACEHOLDER_PREFIX "%s",
		                                                    json_get_str(each, "name"))));

	json_auto_t *done = swap(oc, pairs, err);

	json_array_foreach (json_object_get(done, "left"), i, each)
		buf_printf(notes,
		           "A copy of a key is still in %s; remove it, or change that key.\n",
		           json_string_value(each));
	return done != NULL;
}

bool
own_keys_moved(const struct config *ours)
{
	for (size_t i = 0; ours && i < ours->credentials.count; i++)
		if (ours->credentials.items[i].swap != SWAP_NONE)
			return true;
	return false;
}

bool
own_keys_return(const struct openclaw *oc, const struct config *ours, struct error *err)
{
	CLEANUP(config_cleanup) struct config *now = config_load(ours->home, err);
	json_auto_t *pairs = json_array();
	json_auto_t *names = json_array();

	for (size_t i = 0; now && i < now->credentials.count; i++) {
		const struct credential *each = &now->credentials.items[i];
		CLEANUP(buf_wipe) struct buf key = { 0 };

		if (each->swap == SWAP_NONE)
			continue;
		if (!credential_read(each, &key, err))
			return false;
		json_array_append_new(
		    pairs,
		    json_pack("[os]", json_sprintf(PLACEHOLDER_PREFIX "%s", each->name), key.data));
	}

	json_auto_t *done = now ? swap(oc, json_incref(pairs), err) : NULL;

	const json_t *found;
	size_t i;

	/* One whose placeholder was not there may have no other copy, and so stays. */
	json_array_foreach (json_object_get(done, "found"), i, found)
		json_array_append_new(
		    names, json_text(slice_skip(json_slice(found), strlen(PLACEHOLDER_PREFIX))));
	return done && keys_drop(names, ours, err);
}
