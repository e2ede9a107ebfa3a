/* The console's part of the control API. */
#include "approvals/keys/passkey.h"
#include "base/units.h"
#include "console/private.h"

#define LINK_TTL_MS (5 * MINUTE_MS)
#define MAX_LINK_TTL_MS HOUR_MS

static bool
read_person(const struct op *op, struct person *person, struct error *err)
{
	person->peer = op->peer;
	return (slice_copy(slice_of(op->user), person->user, sizeof(person->user)) &&
	        person_rights(op->module, person) != 0) ||
	       error_as(err, REASON_NOT_PERMITTED,
	                "the user %s may not use the console; add them to users.approvers, "
	                "users.auditors or users.admins in gatelatch.yaml, and restart the daemon",
	                op->user);
}

static bool
read_time(const struct op *op, const char *name, int64_t most, int64_t *ms, struct error *err)
{
	const json_t *given = json_object_get(op->params, name);

	return !given || (duration_parse(json_slice(given), ms, err) && *ms > 0 && *ms <= most) ||
	       error_as(err, REASON_USAGE, "%s must be a time such as 2m, up to %s", name,
	                duration_format(most).text);
}

static json_t *
make_link(const struct op *op, struct error *err)
{
	struct console *console = op->module;
	CLEANUP(buf_wipe) struct buf code = { 0 };
	int64_t ttl = LINK_TTL_MS, life = SESSION_LIFE_MS;
	struct person person;

	if (!read_person(op, &person, err) || !read_time(op, "ttl", MAX_LINK_TTL_MS, &ttl, err) ||
	    !read_time(op, "life", SESSION_LIFE_MS, &life, err))
		return NULL;

	struct session *link = session_start(console, &person, ttl, &code);

	link->link_life = life;
	if (!session_record(console, link, "link", NULL, err)) {
		session_end(console, link);
		return NULL;
	}
	return json_pack("{ss++ ss so ss}", "link", console->origin, "/#/sign-in/", buf_str(&code),
	                 "url", console->origin, "user", json_text(slice_of(op->user)), "expiresAt",
	                 clock_format(clock_now() + ttl).text);
}

static void
run_link(struct op *op)
{
	struct error err;
	json_t *result = make_link(op, &err);

	if (result)
		op_done(op, result);
	else
		op_fail(op, &err);
}

static void
run_sign_out(struct op *op)
{
	struct console *console = op->module;
	struct error ignored;
	int ended = 0;

	for (struct session *each = TAILQ_FIRST(&console->sessions), *next; each; each = next) {
		next = TAILQ_NEXT(each, entry);
		if (each->person.peer.uid != op->peer.uid)
			continue;
		session_record(console, each, "signed-out", NULL, &ignored);
		session_end(console, each);
		ended++;
	}
	op_done(op, json_pack("{si}", "ended", ended));
}

static void
run_claim(struct op *op)
{
	struct slice text = json_slice(json_object_get(op->params, "key"));
	struct person person;
	struct error err;
	json_auto_t *key =
	    read_person(op, &person, &err) ? signature_key(PASSKEY_TYPE, text, &err) : NULL;

	if (key)
		passkey_claim(op, key);
	else
		op_fail(op, &err);
}

const struct op_type console_ops[] = {
	{ "console.link", RIGHT_ANY, run_link },
	{ "console.signOut", RIGHT_ANY, run_sign_out },
	{ "console.claim", RIGHT_ANY, run_claim },
	{ 0 },
};
