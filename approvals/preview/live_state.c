#include "approvals/preview/live_state.h"

#include "base/crypto.h"

/* A preview has a line for each value, with its whole path. */
#define MAX_VALUES 20000
#define MAX_PATH 1024

bool
live_state_is_for(const struct live_state *live, const char *method)
{
	return slice_is(json_slice(live->method), method);
}

void
live_state_rest_on(struct live_state *live, json_t *state)
{
	autofree char *text = json_dumps(state, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);

	if (!text)
		abort();
	live->basis = json_pack("{ss}", "state", sha256_hex(slice_of(text)).text);
	json_decref(state);
}

static bool
fits(const json_t *value, size_t path, size_t *count)
{
	const char *key;
	json_t *member;
	size_t at;

	json_object_foreach ((json_t *)value, key, member)
		if (!fits(member, path + 1 + strlen(key), count))
			return false;
	json_array_foreach (value, at, member)
		if (!fits(member, path + 1 + json_string_length(json_object_get(member, "id")),
		          count))
			return false;
	return ++*count <= MAX_VALUES && path <= MAX_PATH;
}

bool
preview_can_show(const json_t *value, struct error *err)
{
	size_t count = 0;

	return fits(value, 0, &count) ||
	       error_as(err, REASON_BAD_REQUEST,
	                "this change needs approval, and with over %d values or a path of over %d "
	                "bytes it is too intricate to review; split it up",
	                MAX_VALUES, MAX_PATH);
}

void
live_state_free(struct live_state *live)
{
	json_decref(live->method);
	json_decref(live->answers);
	json_decref(live->before);
	json_decref(live->after);
	json_decref(live->basis);
	json_decref(live->guard);
	buf_free(&live->refusal);
	*live = (struct live_state){ 0 };
}
