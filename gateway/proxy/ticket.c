#include "gateway/proxy/ticket.h"

#include "base/encode.h"
#include "base/random.h"
#include "base/scan.h"
#include "base/seal.h"
#include "policies/route.h"

#define LABEL SLICE("gatelatch media ticket")
#define COOKIE_LABEL SLICE("gatelatch cookie")
#define COOKIE_NAME "gatelatch-ui"
#define SESSIONLESS "sessionless"

/* Tickets and cookies are renewed within minutes, so their key need not outlive the process. */
static const struct seal_key *
ticket_key(void)
{
	static struct seal_key key;
	static bool made;

	if (!made)
		random_bytes(key.bytes, sizeof(key.bytes));
	made = true;
	return &key;
}

static void
seal_text(struct buf *out, struct slice label, struct slice plain)
{
	autobuf struct buf sealed = { 0 };

	seal(&sealed, ticket_key(), label, plain);
	base64url_encode(out, buf_slice(&sealed));
}

static bool
unseal_text(struct buf *out, struct slice label, struct slice text)
{
	autobuf struct buf sealed = { 0 };

	return text.len > 0 && base64url_decode(&sealed, text) &&
	       unseal(out, ticket_key(), label, buf_slice(&sealed));
}

static void
add_sealed(struct buf *out, struct slice ticket, const struct verdict *verdict,
           const struct token *token)
{
	autobuf struct buf plain = { 0 };

	buf_printf(&plain, "%s %s %.*s", token->id, verdict->sessionless ? SESSIONLESS : "-",
	           SLICE_ARG(ticket));
	seal_text(out, LABEL, buf_slice(&plain));
}

/* The value of a query's param, in place; else absent. */
static struct slice
find_param(struct slice query, const char *name)
{
	struct slice pair, key;

	while (slice_split(&query, '&', &pair)) {
		if (slice_split(&pair, '=', &key) && slice_is(key, name))
			return pair;
	}
	return NO_SLICE;
}

static struct slice
find_ticket(struct slice answer, const char *name)
{
	struct slice ticket = scan_plain(scan_get(answer, name));
	struct slice key, value, path;
	bool object = scan_type(answer) == SCAN_OBJECT;

	while (object && !ticket.ptr && scan_member(&answer, &key, &value)) {
		struct slice link = scan_plain(value);

		if (slice_split(&link, '?', &path) && slice_starts(path, "/"))
			ticket = find_param(link, name);
	}
	return ticket;
}

static struct slice
before(struct slice whole, struct slice part)
{
	return slice_head(whole, (size_t)(part.ptr - whole.ptr));
}

static struct slice
after(struct slice whole, struct slice part)
{
	return slice_skip(whole, before(whole, part).len + part.len);
}

void
ticket_wrap(struct buf *out, struct slice answer, const struct verdict *verdict,
            const struct token *token)
{
	struct slice ticket = find_ticket(answer, verdict->ticket);

	if (ticket.len == 0) {
		buf_add(out, answer);
		return;
	}
	buf_add(out, before(answer, ticket));
	add_sealed(out, ticket, verdict, token);
	buf_add(out, after(answer, ticket));
}

struct token *
ticket_unwrap(struct buf *out, struct slice query, const char *name, const struct tokens *tokens,
              struct error *err)
{
	autobuf struct buf plain = { 0 };
	autobuf struct buf whole = { 0 };
	struct slice wrapped = find_param(query, name);
	struct slice id = NO_SLICE, mode = NO_SLICE;

	bool ours = unseal_text(&plain, LABEL, wrapped);
	struct slice ticket = buf_slice(&plain);
	struct token *token =
	    ours && slice_split(&ticket, ' ', &id) && slice_split(&ticket, ' ', &mode)
	        ? tokens_find(tokens, id)
	        : NULL;

	if (token == NULL) {
		error_as(err, REASON_TOKEN_INVALID,
		         "this link is not one that gatelatch gave out since it started; ask for "
		         "the file again");
		return NULL;
	}
	if (!token_live(token, err))
		return NULL;
	buf_add(&whole, before(query, wrapped));
	buf_add(&whole, ticket);
	buf_add(&whole, after(query, wrapped));
	if (slice_is(mode, SESSIONLESS))
		route_drop_session(out, buf_slice(&whole));
	else
		buf_add(out, buf_slice(&whole));
	return token_hold(token);
}

/* Every port of the host is sent it, so it is not the token, and opens next to nothing. */
void
cookie_give(struct buf *out, const struct token *token, const char *root)
{
	buf_puts(out, COOKIE_NAME "=");
	seal_text(out, COOKIE_LABEL, slice_of(token->id));
	buf_printf(out, "; Path=%s__openclaw__/plugins/; HttpOnly; SameSite=Strict", root);
}

struct token *
cookie_take(struct slice header, const struct tokens *tokens)
{
	autobuf struct buf id = { 0 };
	struct slice pair, name;

	while (slice_split(&header, ';', &pair)) {
		if (!slice_split(&pair, '=', &name) || !slice_is(slice_trim(name), COOKIE_NAME) ||
		    !unseal_text(&id, COOKIE_LABEL, pair))
			continue;

		struct token *token = tokens_find(tokens, buf_slice(&id));

		return token && token_live(token, NULL) ? token_hold(token) : NULL;
	}
	return NULL;
}
