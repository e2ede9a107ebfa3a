/* The redactor itself, and finding secrets in plain text. */
#include "audit/redact/private.h"
#include "audit/store/private.h"
#include "base/alloc.h"
#include "base/encode.h"
#include "base/file.h"

#define HASH_BYTES 8
/* No pattern below is shorter. */
#define SHORTEST_PATTERN 8
#define SHORTEST_KEY 20
#define KEY_SAMPLE 128

struct redactor *
redactor_open(const char *home, struct error *err)
{
	autofree char *path = xasprintf("%s/" REDACTION_KEY, home);
	struct redactor *redactor = NEW(struct redactor);

	redactor->chat_bytes = SIZE_MAX;

	bool read = file_read(path, REDACTION_KEY_SIZE, &redactor->key, err);

	if (read && redactor->key.len == REDACTION_KEY_SIZE)
		return redactor;
	if (read || err->errnum == 0 || err->errnum == ENOENT)
		error_as(err, REASON_CONFIG,
		         "%s is missing or damaged; restore it from a backup, or remove it and run "
		         "`gatelatch init`",
		         path);
	redactor_close(redactor);
	return NULL;
}

void
redactor_close(struct redactor *redactor)
{
	if (!redactor)
		return;
	for (size_t i = 0; i < redactor->known_count; i++)
		buf_wipe(&redactor->known[i]);
	free(redactor->known);
	buf_wipe(&redactor->key);
	buf_wipe(&redactor->decoded);
	buf_wipe(&redactor->cleaned);
	free(redactor);
}

void
redactor_know(struct redactor *redactor, struct slice secret)
{
	size_t count = redactor->known_count;

	for (size_t i = 0; i < count; i++)
		if (slice_eq(buf_slice(&redactor->known[i]), secret))
			return;
	if (secret.len == 0)
		return;
	redactor->known = xreallocarray(redactor->known, count + 1, sizeof(struct buf));
	redactor->known[count] = (struct buf){ 0 };
	buf_add(&redactor->known[count], secret);
	redactor->known_count++;
}

void
redactor_before_use(struct redactor *redactor, void (*learn)(void *ctx), void *ctx)
{
	redactor->learn = learn;
	redactor->learn_ctx = ctx;
}

void
redactor_on_secret(struct redactor *redactor,
                   void (*found)(void *ctx, struct slice mark, struct slice secret), void *ctx)
{
	redactor->found = found;
	redactor->found_ctx = ctx;
}

void
redactor_learn(struct redactor *redactor)
{
	if (redactor->learn)
		redactor->learn(redactor->learn_ctx);
}

void
redactor_keep_chat(struct redactor *redactor, size_t bytes)
{
	redactor->chat_bytes = bytes;
}

void
redactor_hash(const struct redactor *redactor, struct buf *out, struct slice value)
{
	struct digest hash = hmac_sha256(buf_slice(&redactor->key), value);

	hex_encode(out, slice_at(hash.bytes, HASH_BYTES));
}

static bool
has_known(const struct redactor *redactor, struct slice text)
{
	for (size_t i = 0; i < redactor->known_count; i++)
		if (slice_has(text, buf_slice(&redactor->known[i])))
			return true;
	return false;
}

void
redact_secret(struct redactor *redactor, struct buf *out, struct slice secret)
{
	size_t start = out->len;

	redactor->hidden += secret.len;
	buf_puts(out, REDACTED_PREFIX);
	redactor_hash(redactor, out, secret);
	buf_putc(out, ']');
	if (redactor->found && !has_known(redactor, secret))
		redactor->found(redactor->found_ctx, slice_skip(buf_slice(out), start), secret);
}

size_t
redactor_hidden(const struct redactor *redactor)
{
	return redactor->hidden;
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool
is_alnum(char c)
{
	return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

bool
redact_is_secret_name(struct slice key)
{
	static const char *const endings[] = {
		"token",      "secret",        "password",   "passwd",     "passphrase",
		"apikey",     "apikeys",       "privatekey", "secretkey",  "accesskey",
		"signingkey", "encryptionkey", "encryptkey", "credential", "credentials",
		"cookie",     "authorization",
	};
	char tail[16];
	size_t start = sizeof(tail);

	for (size_t i = key.len; i > 0 && start > 0; i--)
		if (is_alnum(key.ptr[i - 1]))
			tail[--start] = (char)(key.ptr[i - 1] | 0x20);

	struct slice name = slice_skip(slice_at(tail, sizeof(tail)), start);

	for (size_t i = 0; i < COUNT(endings) && name.len >= strlen("token"); i++)
		if (slice_ends(name, endings[i]))
			return true;
	return false;
}

/* The start of text that is letters, digits and bytes of extra. */
static struct slice
run_of(struct slice text, const char *extra)
{
	size_t len = 0;

	while (len < text.len &&
	       (is_alnum(text.ptr[len]) || (text.ptr[len] && strchr(extra, text.ptr[len]))))
		len++;
	return slice_head(text, len);
}

/*
 * The run that starts text, if it looks like a key: words and paths rarely have a digit, and keys
 * nearly always do. Only its start is looked at, or a run full of names would take quadratic time.
 */
static struct slice
random_run(struct slice text, const char *extra, size_t shortest)
{
	struct slice sample = run_of(slice_head(text, KEY_SAMPLE), extra);

	for (size_t i = 0; i < sample.len && sample.len >= shortest; i++)
		if (is_digit(sample.ptr[i]))
			return run_of(text, extra);
	return NO_SLICE;
}

static struct slice
jwt_at(struct slice text)
{
	size_t len = run_of(text, "-_").len;

	for (int part = 1; part < 3; part++) {
		if (!slice_starts(slice_skip(text, len), "."))
			return NO_SLICE;
		len += 1 + run_of(slice_skip(text, len + 1), "-_").len;
	}
	return slice_head(text, len);
}

static struct slice
vendor_key(struct slice word)
{
	static const char *const prefixes[] = {
		"sk-",    "sk_live_", "ghp_",  "gho_",  "ghs_", "github_pat_",
		"glpat-", "xoxb-",    "xoxp-", "xapp-", "AIza",
	};

	for (size_t i = 0; i < COUNT(prefixes); i++)
		if (slice_starts(word, prefixes[i]))
			return random_run(word, "-_", SHORTEST_KEY);
	return NO_SLICE;
}

/* text follows a "://". */
static struct slice
url_password(struct slice text)
{
	struct slice authority = run_of(text, "-._~%!*+,=:@$");
	struct slice user;

	while (authority.len > 0 && authority.ptr[authority.len - 1] != '@')
		authority.len--;
	if (!slice_split(&authority, ':', &user) || authority.len < 2)
		return NO_SLICE;
	return slice_head(authority, authority.len - 1);
}

/*
 * The secret that word, which starts text, is or announces. None can hold a space, a quote or a
 * shell's operator, so that a command cannot hide from an approver by looking like a secret.
 */
static struct slice
secret_at(struct slice text, struct slice word)
{
	struct slice after = slice_skip(text, word.len);
	int next = after.len ? after.ptr[0] : '\0';

	/* gatelatch's own refresh tokens, enrolment codes and API keys. */
	if (word.len >= SHORTEST_PATTERN && word.ptr[3] == '_' &&
	    (slice_starts(word, "glr_") || slice_starts(word, "gld_") ||
	     slice_starts(word, "glk_")))
		return run_of(text, "-_.");
	if (next == '.' && word.len >= SHORTEST_PATTERN && slice_starts(word, "eyJ"))
		return jwt_at(text);
	if (next == ':' && slice_starts(after, "://"))
		return url_password(slice_skip(after, 3));
	if (next == '=' && redact_is_secret_name(word))
		return random_run(slice_skip(after, 1), "-._~+/=%", SHORTEST_PATTERN);
	if (next == ' ' && word.len == strlen("bearer") && slice_is_nocase(word, "bearer"))
		return random_run(slice_skip(after, 1), "-._~+/=", 2 * (size_t)SHORTEST_PATTERN);
	return word.len >= SHORTEST_KEY ? vendor_key(word) : NO_SLICE;
}

static void
redact_patterns(struct redactor *redactor, struct buf *out, struct slice text)
{
	for (size_t at = 0; at + SHORTEST_PATTERN <= text.len;) {
		if (!is_alnum(text.ptr[at])) {
			at++;
			continue;
		}

		struct slice rest = slice_skip(text, at);
		struct slice word = run_of(rest, "-_");
		struct slice secret = secret_at(rest, word);

		if (!secret.ptr) {
			at += word.len;
			continue;
		}

		size_t start = (size_t)(secret.ptr - text.ptr);

		buf_add(out, slice_head(text, start));
		redact_secret(redactor, out, secret);
		text = slice_skip(text, start + secret.len);
		at = 0;
	}
	buf_add(out, text);
}

/* Cuts text at each occurrence of one known value, and leaves the pieces to those before it. */
static void
redact_known(struct redactor *redactor, struct buf *out, struct slice text, size_t count)
{
	if (count == 0) {
		redact_patterns(redactor, out, text);
		return;
	}

	struct slice known = buf_slice(&redactor->known[count - 1]);
	const char *found;

	while (text.len >= known.len &&
	       (found = memmem(text.ptr, text.len, known.ptr, known.len))) {
		size_t start = (size_t)(found - text.ptr);

		redact_known(redactor, out, slice_head(text, start), count - 1);
		redact_secret(redactor, out, known);
		text = slice_skip(text, start + known.len);
	}
	redact_known(redactor, out, text, count - 1);
}

void
redactor_clean(struct redactor *redactor, struct buf *out, struct slice text)
{
	redact_known(redactor, out, text, redactor->known_count);
}

void
redact_text(struct redactor *redactor, struct buf *out, struct slice text)
{
	redactor_learn(redactor);
	redactor_clean(redactor, out, text);
}
