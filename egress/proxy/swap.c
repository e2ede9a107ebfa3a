#include "egress/proxy/swap.h"

#include "base/json_path.h"

#define DISCORD_IDENTIFY 2
#define DISCORD_RESUME 6

static const char *const key_headers[] = { "authorization", "x-api-key", "x-goog-api-key",
	                                   "api-key" };

struct swap {
	struct slice place;
	struct slice placeholder;
	struct slice key;
};

static bool
next_swap(struct slice *keys, struct swap *swap)
{
	return slice_split(keys, '\n', &swap->key) && slice_split(&swap->key, ' ', &swap->place) &&
	       slice_split(&swap->key, ' ', &swap->placeholder);
}

/* text, with a key if its last word is a placeholder. A scheme such as Bearer may come first. */
static bool
swap_last_word(struct buf *out, struct slice text, const char *place, struct slice keys)
{
	size_t start = text.len;
	struct swap swap;

	while (start > 0 && text.ptr[start - 1] != ' ')
		start--;
	buf_add(out, slice_head(text, start));
	text = slice_skip(text, start);
	while (next_swap(&keys, &swap)) {
		if (slice_is(swap.place, place) && slice_eq(swap.placeholder, text)) {
			buf_add(out, swap.key);
			return true;
		}
	}
	buf_add(out, text);
	return false;
}

static bool
is_key_header(struct slice name)
{
	for (size_t i = 0; i < COUNT(key_headers); i++)
		if (slice_is_nocase(name, key_headers[i]))
			return true;
	return false;
}

void
swap_headers(struct buf *out, struct slice head, struct slice keys)
{
	for (struct slice line; slice_split(&head, '\n', &line) && line.len > 0;) {
		struct slice value = line, name;

		if (slice_split(&value, ':', &name) && is_key_header(name)) {
			buf_printf(out, "%.*s: ", SLICE_ARG(name));
			swap_last_word(out, slice_trim(value), "header", keys);
			buf_puts(out, "\r\n");
		} else {
			buf_printf(out, "%.*s\n", SLICE_ARG(line));
		}
	}
}

void
swap_target(struct buf *out, struct slice target, struct slice keys)
{
	struct slice rest = target, segment;

	while (slice_split(&rest, '/', &segment) && !slice_has(segment, SLICE("?"))) {
		if (!slice_starts(segment, "bot"))
			continue;
		size_t start = (size_t)(segment.ptr - target.ptr);

		buf_add(out, slice_head(target, start + strlen("bot")));
		swap_last_word(out, slice_skip(segment, strlen("bot")), "path", keys);
		target = slice_skip(target, start + segment.len);
		break;
	}
	buf_add(out, target);
}

bool
swap_message(struct buf *out, struct slice message, struct slice keys)
{
	json_auto_t *parsed = json_parse(message, NULL);
	int64_t op = json_get_int(parsed, "op", 0);
	json_t *token = json_at(parsed, "d.token");
	CLEANUP(buf_wipe) struct buf real = { 0 };

	if ((op != DISCORD_IDENTIFY && op != DISCORD_RESUME) ||
	    !swap_last_word(&real, json_slice(token), "frame", keys))
		return false;
	json_string_set(token, buf_str(&real));
	json_append(out, parsed);
	return true;
}

void
swap_mask_all(struct masker *masker, struct slice keys)
{
	for (struct swap swap; next_swap(&keys, &swap);)
		masker_add(masker, swap.key);
}
