/* A webhook's signing key and bearer token. */
#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "notify/webhook.h"

#define DEFAULT_KEY_FILE "keys/webhook.key"
#define KEY_PREFIX "whsec_"
#define KEY_BYTES 32
#define MAX_SECRET 4096

static bool
make_key(const char *path, struct error *err)
{
	unsigned char bytes[KEY_BYTES];
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (access(path, F_OK) == 0)
		return true;
	random_bytes(bytes, sizeof(bytes));
	buf_puts(&text, KEY_PREFIX);
	base64_encode(&text, slice_at(bytes, sizeof(bytes)));
	buf_putc(&text, '\n');
	return file_create(path, buf_slice(&text), 0600, err);
}

/* Appends the file's one line. key is the setting that named it. */
static bool
read_secret(const struct node *node, const char *key, const char *path, struct buf *out,
            struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };
	struct error why;

	if (!file_read_text(path, MAX_SECRET, &text, &why))
		return node_error(node, err, "%s: %s", key, why.text);
	buf_add(out, slice_trim(buf_slice(&text)));
	if (out->len == 0 || strcspn(buf_str(out), "\n") != out->len)
		return node_error(node, err, "%s: %s must hold the secret alone, on one line", key,
		                  path);
	return true;
}

bool
webhook_read_secrets(struct webhook *webhook, const char *home, struct error *err)
{
	const struct webhook_config *config = webhook->config;
	autofree char *own = path_join(home, DEFAULT_KEY_FILE);
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if ((!config->secret_file && !make_key(own, err)) ||
	    !read_secret(config->node, "secretFile", config->secret_file ?: own, &text, err))
		return false;
	if (!slice_starts(buf_slice(&text), KEY_PREFIX))
		buf_add(&webhook->key, buf_slice(&text));
	else if (!base64_decode(&webhook->key, slice_skip(buf_slice(&text), strlen(KEY_PREFIX))) ||
	         webhook->key.len == 0)
		return node_error(config->node, err,
		                  "secretFile: what follows " KEY_PREFIX " must be base64");
	return !config->token_file ||
	       read_secret(config->node, "tokenFile", config->token_file, &webhook->token, err);
}
