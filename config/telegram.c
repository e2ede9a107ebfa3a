#include "config/telegram.h"

#include "base/net/url.h"
#include "base/path.h"
#include "config/openclaw.h"

#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static bool
check_approvers(const struct node *section, const struct node *map, struct error *err)
{
	if (!node_map(map, NULL, err))
		return false;
	if (!map || map->count == 0)
		return node_error(section, err,
		                  "telegram needs approvers, such as {\"1001\": ana}: each one's "
		                  "Telegram user id, and the name to vote under");
	for (size_t i = 0; i < map->count; i++) {
		const struct node *entry = &map->children[i];
		uint64_t id = 0;

		if (!slice_to_u64(slice_of(entry->key), &id) || entry->key[0] == '0' ||
		    id > INT64_MAX)
			return node_error(
			    entry, err,
			    "%s is no Telegram user id, which is a number; the bot tells "
			    "it to whoever sends it /start",
			    entry->key);
		if (entry->kind != NODE_TEXT || !*entry->text)
			return node_error(entry, err, "%s needs the name to vote under",
			                  entry->key);
	}
	return true;
}

bool
config_read_telegram(struct telegram_config *telegram, struct config_paths *paths,
                     const struct node *node, struct error *err)
{
	static const char *const keys[] = { "tokenFile", "apiRoot", "approvers", NULL };
	static const char *const secret = "the token of gatelatch's bot";
	const struct node *root = node_get(node, "apiRoot");

	if (!node)
		return true;
	*telegram =
	    (struct telegram_config){ node, NULL, TELEGRAM_API_ROOT, node_get(node, "approvers") };
	if (!node_map(node, keys, err) || !node_text(root, &telegram->api_root, err) ||
	    !config_read_path(paths, node_get(node, "tokenFile"), secret, &telegram->token_file,
	                      err))
		return false;
	if (!telegram->token_file)
		telegram->token_file =
		    config_declare_path(paths, path_join(paths->home, TELEGRAM_TOKEN_FILE), secret);
	return check_approvers(node, telegram->approvers, err);
}

static bool
is_token(const char *text)
{
	size_t id = strspn(text, "0123456789");

	return id > 0 && text[id] == ':' && text[id + 1] &&
	       text[id + 1 + strspn(&text[id + 1], TOKEN_CHARACTERS)] == '\0';
}

static bool
gateway_has(const struct secret_source *gateway, const struct credentials *moved, const char *token)
{
	struct error unreadable;
	CLEANUP(openclaw_cleanup)
	struct openclaw *oc =
	    gateway->origin == SECRET_OPENCLAW ? openclaw_load(gateway->where, &unreadable) : NULL;
	json_auto_t *both = oc ? json_pack("[O?O?]", oc->config, oc->dotenv) : json_array();
	CLEANUP(buf_wipe) struct buf text = { 0 };

	json_append(&text, both);
	for (size_t i = 0; i < moved->count; i++)
		(void)!credential_read(&moved->items[i], &text, &unreadable);
	return slice_has(buf_slice(&text), slice_of(token));
}

bool
telegram_url(struct buf *url, const char *api_root, struct slice token,
             const struct secret_source *gateway, const struct credentials *moved,
             struct error *err)
{
	autofree char *text = slice_dup(slice_trim(token));
	struct slice root = slice_of(api_root);
	struct url parsed;

	/* Whoever is on the path of a plain connection could press the buttons. */
	if (!url_parse(root, &parsed) || (!parsed.tls && !destination_is_loopback(&parsed.to)))
		return error_as(err, REASON_CONFIG,
		                "apiRoot must start with https://, or with http:// on loopback");
	if (!is_token(text))
		return error_as(
		    err, REASON_CONFIG,
		    "that is no bot's token; @BotFather gives one, such as 123456:ABC-def");
	if (gateway_has(gateway, moved, text))
		return error_as(
		    err, REASON_CONFIG,
		    "that is the token of the agent's own bot, so the agent could change "
		    "what you are asked; make another with @BotFather's /newbot");
	buf_printf(url, "%.*s/bot%s/", (int)root.len - slice_ends(root, "/"), root.ptr, text);
	return true;
}
