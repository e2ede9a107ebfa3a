/* Grants: an approval that, for a while, also covers the same subject's like requests. */
#include "approvals/queue/queue.h"
#include "approvals/signature.h"
#include "base/alloc.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"

#define TABLE_GRANTS "approvals.grants"

/* What a request must share with a grant. grant_describe tells the approver of them. */
static const char *const terms[] = {
	"subject", "method", "agent", "resource", "scope", "also", "effects",
};

static bool
same_member(const json_t *a, const json_t *b, const char *key)
{
	json_t *one = json_object_get(a, key);
	json_t *other = json_object_get(b, key);

	return one == other || json_equal(one, other);
}

/* NULL if there is none. */
static const char *
differing_term(const json_t *a, const json_t *b)
{
	for (size_t i = 0; i < COUNT(terms); i++)
		if (!same_member(a, b, terms[i]))
			return terms[i];
	return NULL;
}

/* Its terms if it lasts until it is revoked, else NULL. */
static json_t *
lasting(const json_t *grant)
{
	return json_object_get(grant, "always");
}

static bool
same_terms(const json_t *a, const json_t *b)
{
	return lasting(a) || lasting(b) ? same_member(a, b, "always") : !differing_term(a, b);
}

static void
copy_terms(json_t *grant, const json_t *summary)
{
	for (size_t i = 0; i < COUNT(terms); i++)
		json_object_set(grant, terms[i], json_object_get(summary, terms[i]));
}

static void
put_term(struct buf *out, const char *before, const json_t *object, const char *term)
{
	if (!json_get_str(object, term))
		return;
	buf_puts(out, before);
	text_show(out, json_slice(json_object_get(object, term)));
}

json_t *
grant_describe(const json_t *object)
{
	bool adds_job = json_member_is(object, "method", "cron.add");
	autobuf struct buf text = { 0 };

	if (lasting(object))
		return lasting_describe(lasting(object), by_stranger(object));
	if (!json_get_str(object, "method"))
		return json_string("nothing");
	put_term(&text, "every ", object, "method");
	put_term(&text, " by ", object, "subject");
	put_term(&text, " for agent ", object, "agent");
	put_term(&text, " on ", object, "resource");
	put_term(&text, " that needs ", object, "scope");
	put_term(&text, " ", object, "also");
	buf_printf(&text, ", whatever it contains, unless it %shides text or has a new warning",
	           adds_job ? "replaces a job, " : "");
	return json_text(buf_slice(&text));
}

/* Whether any of its warnings has this value as that member. */
static bool
has_warning(const json_t *summary, const char *member, const json_t *value)
{
	json_t *warning;
	size_t at;

	json_array_foreach (json_object_get(summary, "warnings"), at, warning)
		if (json_equal(json_object_get(warning, member), value))
			return true;
	return false;
}

static bool
is_whole_config(const char *scopes)
{
	struct slice rest = slice_of(scopes);
	struct slice scope;

	while (slice_split(&rest, ' ', &scope))
		if (slice_is(scope, "config:write"))
			return true;
	return false;
}

/* The resource of such a call is only the first of its sessions. */
static bool
names_several(const json_t *params)
{
	return json_array_size(json_object_get(params, "targets")) > 1 ||
	       json_array_size(json_object_get(params, "sessions")) > 1;
}

bool
grant_possible(const struct held *held, int64_t ms, struct error *err)
{
	int64_t most = quorum_rule(held->queue, held->summary).max_grant;
	json_auto_t *host_command = json_string(WARNING_HOST_COMMAND);
	const char *scope = held_text(held, "scope");

	if (ms == GRANT_ALWAYS)
		return lasting_possible(held, err);
	if (has_warning(held->summary, "code", host_command))
		return error_as(err, REASON_NO_GRANT,
		                "a grant never covers a host command; approve it without --for");
	if (strcmp(held_text(held, "subject"), RESTORE_SUBJECT) == 0)
		return error_as(err, REASON_NO_GRANT,
		                "a grant would cover anyone's restores; approve it without --for");
	if (!*scope || is_whole_config(scope) || is_whole_config(held_text(held, "also")) ||
	    names_several(json_object_get(held->sealed, "params")))
		return error_as(
		    err, REASON_NO_GRANT,
		    "this request has no narrow scope to grant; approve it without --for");
	if (ms > most)
		return error_as(err, REASON_NO_GRANT,
		                "the policy allows a grant of at most %s here (approvals.maxGrant)",
		                duration_format(most).text);
	return true;
}

static void
record(struct change *change, const json_t *grant, const char *event, json_t *members)
{
	static const char *const copied[] = { "approval", "subject",   "method",   "agent",
		                              "resource", "scope",     "approver", "expiresAt",
		                              "always",   "byStranger" };
	json_auto_t *all =
	    json_pack("{ss sO}", "event", event, "grant", json_object_get(grant, "id"));

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(all, copied[i], json_object_get(grant, copied[i]));
	json_object_update_new(all, members);
	stored_record(change, "grant", all);
}

json_t *
grant_make(struct held *held, json_t *votes, int64_t ms, struct change *change)
{
	static const char *const copied[] = { "token", "approver", "warnings", "byStranger" };
	char id[GRANT_ID_SIZE] = "g-";

	random_name(&id[2], sizeof(id) - 2);

	json_t *grant =
	    json_pack("{ss ss sO si}", "id", id, "approval", held->id, "votes", votes, "uses", 0);

	if (ms == GRANT_ALWAYS)
		json_object_set_new(grant, "always", lasting_terms(held));
	else
		json_object_set_new(grant, "expiresAt",
		                    json_string(clock_format(clock_now() + ms).text));
	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(grant, copied[i], json_object_get(held_draft(held), copied[i]));
	copy_terms(grant, held->summary);
	json_object_set_new(held_draft(held), "granted", json_string(id));
	stored_put(change, TABLE_GRANTS, id, grant);
	record(change, grant, "made", NULL);
	return grant;
}

static bool
in_force(const json_t *grant)
{
	int64_t expires = 0;

	if (lasting(grant))
		return true;
	return clock_parse(json_slice(json_object_get(grant, "expiresAt")), &expires) &&
	       clock_now() < expires;
}

/* Whether an approver could expect the grant to cover it. */
static bool
comes_close(const json_t *grant, const struct held *held)
{
	if (!lasting(grant))
		return same_member(grant, held->summary, "subject") &&
		       same_member(grant, held->summary, "method");

	json_auto_t *wanted = lasting_terms(held);

	return json_equal(lasting(grant), wanted);
}

/* A risk that the approver was not warned of is not one that they accepted. */
static bool
accepts(const json_t *grant, const json_t *warning)
{
	/* A tool that is always allowed may be given any link. */
	if (lasting(grant) && json_member_is(warning, "code", WARNING_NEW_URL))
		return true;
	return !warning_is_vague(warning) &&
	       has_warning(grant, "text", json_object_get(warning, "text"));
}

/* For one that comes close. why goes on from the grant's name. */
static bool
applies(const json_t *grant, const struct held *held, struct error *why)
{
	const char *term = lasting(grant) ? NULL : differing_term(grant, held->summary);
	struct error cause;
	json_t *warning;
	size_t at;

	if (term)
		return error_set(why, "is for another %s",
		                 strcmp(term, "also") == 0 ? "scope" : term);
	if (lasting(grant) && !lasting_possible(held, &cause))
		return error_set(why, "is not used: %s", cause.text);
	if (by_stranger(held->summary) && !by_stranger(grant))
		return error_set(why, "does not cover a stranger's turn");
	json_array_foreach (json_object_get(held->summary, "warnings"), at, warning)
		if (!accepts(grant, warning))
			return error_set(why, "does not cover this warning: %s",
			                 json_get_str(warning, "text"));
	return quorum_met(held->queue, held->summary, json_object_get(grant, "votes")) ||
	       error_set(why, "has votes that no longer meet the policy");
}

bool
grant_covers(const json_t *grant, const struct held *held)
{
	struct error why;

	return grant && comes_close(grant, held) && applies(grant, held, &why);
}

json_t *
grant_find(const struct held *held, struct buf *unused)
{
	struct error why, never;
	bool possible = grant_possible(held, SECOND_MS, &never);
	const char *id;
	json_t *grant;

	json_object_foreach (held->queue->grants, id, grant) {
		if (!in_force(grant) || !comes_close(grant, held))
			continue;
		if (!lasting(grant) && !possible)
			error_set(&why, "is not used: %s", never.text);
		else if (applies(grant, held, &why))
			return grant;
		buf_truncate(unused, 0);
		buf_printf(unused, "%s %s", id, why.text);
	}
	return NULL;
}

bool
approvals_have_grant(const struct approvals *queue, const char *id)
{
	return json_object_get(queue->grants, id) != NULL;
}

void
grant_use(json_t *grant, struct change *change)
{
	json_object_set_new(grant, "uses", json_integer(json_get_int(grant, "uses", 0) + 1));
	stored_put(change, TABLE_GRANTS, json_get_str(grant, "id"), grant);
}

static bool
waits_under(const struct held *held, const char *grant)
{
	return state_is_open(held->state) &&
	       json_member_is(held->draft ?: held->summary, "grant", grant);
}

static bool
in_use(const struct approvals *queue, const char *grant)
{
	const struct held *held;

	TAILQ_FOREACH (held, &queue->requests, link)
		if (waits_under(held, grant))
			return true;
	return false;
}

/* It stops counting at once, and so do the requests that it approved and that have not gone out. */
static void
end_grant(struct approvals *queue, json_t *grant, const char *event, json_t *members,
          change_done_fn *done, void *ctx)
{
	autofree char *id = xstrdup(json_get_str(grant, "id"));
	struct change change = { .persist = true };
	struct held *held;

	TAILQ_FOREACH (held, &queue->requests, link)
		if (waits_under(held, id))
			held->cancel = "the grant that approved it was revoked";
	record(&change, grant, event, members);
	change_delete(&change, TABLE_GRANTS, slice_of(id));
	json_object_del(queue->grants, id);
	store_commit(queue->env.store, &change, done, ctx);
}

static void
revoke_for(struct approvals *queue, json_t *grant, const char *reason)
{
	end_grant(queue, grant, "revoked", json_pack("{ss}", "reason", reason), NULL, NULL);
}

void
grants_cancel_token(struct approvals *queue, const char *token)
{
	const char *id;
	json_t *grant;
	void *next;

	json_object_foreach_safe (queue->grants, next, id, grant)
		if (json_member_is(grant, "token", token))
			revoke_for(queue, grant, "the token that it was made for was revoked");
}

void
grants_tick(struct approvals *queue)
{
	const char *id;
	json_t *grant;
	void *next;

	json_object_foreach_safe (queue->grants, next, id, grant) {
		const char *token = json_get_str(grant, "token");

		/* One that has run out stays for what it approved, whose votes it holds. */
		if (!in_force(grant) && !in_use(queue, id))
			end_grant(queue, grant, "expired", NULL, NULL, NULL);
		else if (token && queue->env.revoked(queue->env.ctx, token))
			revoke_for(queue, grant, "the token that it was made for was revoked");
	}
}

/* A grant stored without its method takes the terms of its request, or covers nothing. */
static void
recover_terms(struct approvals *queue, json_t *grant)
{
	struct slice id = json_slice(json_object_get(grant, "approval"));
	struct error ignored;
	json_auto_t *summary =
	    id.len > 0 ? stored_get_summary(queue->env.store, id, &ignored) : NULL;

	copy_terms(grant, summary);
}

static bool
load_one(void *ctx, struct slice id, struct slice text, struct error *err)
{
	struct approvals *queue = ctx;
	json_auto_t *grant = stored_parse(text, err);

	if (!grant)
		return false;
	if (!stored_has_id(grant, id) ||
	    !stored_all_have(json_object_get(grant, "votes"), "approver") ||
	    json_get_int(grant, "uses", 0) == INT64_MAX)
		return stored_damaged("grant", id, err);
	if (!json_object_get(grant, "method"))
		recover_terms(queue, grant);
	json_object_set(queue->grants, json_get_str(grant, "id"), grant);
	if (store_is_backup(queue->env.store))
		revoke_for(queue, grant, "the store was restored from a backup");
	return true;
}

bool
grants_load(struct approvals *queue, struct error *err)
{
	return store_each(queue->env.store, TABLE_GRANTS, SLICE(""), load_one, queue, err);
}

static json_t *
view(json_t *grant)
{
	json_t *copy = json_copy(grant);

	json_object_set_new(copy, "covers", grant_describe(grant));
	return copy;
}

json_t *
approvals_grants(const struct approvals *queue)
{
	json_t *list = json_array();
	const char *id;
	json_t *grant;

	json_object_foreach (queue->grants, id, grant)
		if (in_force(grant))
			json_array_append_new(list, view(grant));
	return list;
}

struct revocation {
	json_t *grant;
	reviewed_fn *done;
	void *ctx;
};

static void
on_revoked(void *ctx, const struct error *err)
{
	autofree struct revocation *revocation = ctx;

	revocation->done(revocation->ctx, err ? NULL : revocation->grant, err);
	json_decref(revocation->grant);
}

void
approvals_revoke_grant(struct approvals *queue, const char *id, const char *user, reviewed_fn *done,
                       void *ctx)
{
	json_t *grant = json_object_get(queue->grants, id);
	struct error err;

	if (!grant) {
		error_as(&err, REASON_NOT_FOUND,
		         "no grant in force has the id %s; `gatelatch approvals grants` lists them",
		         id);
		done(ctx, NULL, &err);
		return;
	}

	struct revocation *revocation = NEW(struct revocation);

	const char *other_id;
	json_t *other;
	void *next;

	*revocation = (struct revocation){ view(grant), done, ctx };
	/*
	 * Otherwise the subject's calls would still pass, under a grant made from another request.
	 */
	json_object_foreach_safe (queue->grants, next, other_id, other)
		if (other != grant && same_terms(other, grant))
			revoke_for(queue, other, "a grant for the same calls was revoked");
	end_grant(queue, grant, "revoked", json_pack("{so}", "user", json_text(slice_of(user))),
	          on_revoked, revocation);
}
