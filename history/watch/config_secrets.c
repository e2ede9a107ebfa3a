/*
 * The gateway hides its config's secrets, so a new value for one changes nothing that it shows.
 * Their keyed hashes are a resource of their own. It forgets none: a secret that goes, and comes
 * back with another value, has changed.
 */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/crypto.h"
#include "base/json_path.h"
#include "config/credentials.h"
#include "history/state.h"
#include "policies/merge.h"

/* The key that changes when it is not known which secret did. */
#define UNNAMED "(one of them)"

struct secrets_look {
	struct history *history;
	struct sweep *sweep;
	uint64_t number;
	json_t *shown;
	char *hash;
};

static json_t *
mark_of(struct redactor *redactor, struct slice value, bool hashed)
{
	struct digest_text hash = sha256_hex(value);
	autobuf struct buf mark = { 0 };

	/* `harden --move-keys` took the key away, and may put it back. */
	if (!value.ptr || slice_starts(value, PLACEHOLDER_PREFIX))
		return NULL;
	redact_secret(redactor, &mark, hashed ? value : slice_of(hash.text));
	return json_text(buf_slice(&mark));
}

/* A new tree with a mark of real's value wherever shown hides one; NULL if it hides none. */
static json_t *
marks_of(struct redactor *redactor, json_t *shown, const json_t *real, bool hashed)
{
	if (slice_is(json_slice(shown), CONFIG_REDACTED))
		return mark_of(redactor, json_slice(real), hashed);

	json_auto_t *marks = json_object();
	const char *key;
	json_t *inner;
	size_t i;

	json_object_foreach (shown, key, inner)
		json_object_set_new(marks, key,
		                    marks_of(redactor, inner, json_object_get(real, key), hashed));
	json_array_foreach (shown, i, inner) {
		autofree char *place = xasprintf("%zu", i);

		json_object_set_new(marks, place,
		                    marks_of(redactor, inner, json_array_get(real, i), hashed));
	}
	return json_object_size(marks) > 0 ? TAKE(marks) : NULL;
}

static void
see(struct history *history, json_t *shown, const json_t *real, bool hashed)
{
	struct error ignored;
	json_auto_t *head = head_load(history, SECRETS_RESOURCE, &ignored);
	json_auto_t *marks = marks_of(history->env.redactor, shown, real, hashed);
	json_auto_t *all = json_deep_copy(json_object_get(head, "content")) ?: json_object();

	/* `upstream rotate` changes these, and the daemon cannot miss a change of its own token. */
	json_object_del(json_object_get(marks, "gateway"), "auth");
	json_object_del(json_object_get(marks, "gateway"), "remote");
	if (json_object_size(json_object_get(marks, "gateway")) == 0)
		json_object_del(marks, "gateway");
	json_object_update_recursive(all, marks);
	if (json_object_size(all) > 0)
		observe(history, (struct sighting){ SECRETS_RESOURCE, all });
}

/* For when secrets cannot be read: if only the gateway's hash changed, then a secret did. */
static void
see_revision(struct history *history, json_t *revision)
{
	struct error ignored;
	json_auto_t *head = head_load(history, SECRETS_RESOURCE, &ignored);
	json_auto_t *all = json_deep_copy(json_object_get(head, "content")) ?: json_object();
	const json_t *last = json_object_get(head, "stamp");
	bool called = history->env.rotated(history->env.ctx);
	struct claim *claim;

	TAILQ_FOREACH (claim, &history->claims, link)
		called |= json_has_str(json_object_get(claim->what, "effects"), "config");
	if (!json_object_get(all, UNNAMED) ||
	    (!called && json_equal(json_array_get(last, 0), json_array_get(revision, 0)) &&
	     !json_equal(last, revision)))
		json_object_set_new(
		    all, UNNAMED,
		    mark_of(history->env.redactor, json_slice(json_array_get(revision, 1)), true));
	observe(history, (struct sighting){ SECRETS_RESOURCE, all, .stamp = revision });
	free(TAKE(history->secrets_hash));
}

json_t *
secrets_revision(const json_t *answer)
{
	autobuf struct buf shown = { 0 };

	json_append(&shown, config_of_answer(answer));
	return json_pack("[s s]", sha256_hex(buf_slice(&shown)).text,
	                 json_get_str(answer, "configRevisionHash"));
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	autofree struct secrets_look *look = ctx;
	struct history *history = look->history;
	json_auto_t *body = answer->status == ANSWER_OK ? json_parse(answer->body, NULL) : NULL;
	struct error err;

	if (!body) {
		error_as(&err, answer->status == ANSWER_ERROR ? "" : REASON_NO_UPSTREAM,
		         "the plugin could not read the config's secrets");
		sweep_fail(look->sweep, &err, answer->status != ANSWER_NOT_SENT);
	} else if (look_is_newest(history, SECRETS_RESOURCE, look->number)) {
		see(history, look->shown, json_object_get(body, "hashes"), true);
		free(history->secrets_hash);
		history->secrets_hash = TAKE(look->hash);
	}
	history->looking--;
	sweep_release(look->sweep);
	json_decref(look->shown);
	free(look->hash);
}

void
secrets_look(struct history *history, struct sweep *sweep, json_t *shown, json_t *revision)
{
	const struct history_env *env = &history->env;
	json_auto_t *real = env->read_config(env->ctx);

	if (real) {
		see(history, shown, real, false);
		return;
	}
	if (!env->has_plugin(env->ctx) && revision)
		see_revision(history, revision);
	if (history->stopped || !env->has_plugin(env->ctx) ||
	    slice_is(slice_of(history->secrets_hash), history->config_hash))
		return;

	struct secrets_look *look = NEW(struct secrets_look);

	*look = (struct secrets_look){ history, sweep, ++history->looks, json_incref(shown),
		                       xstrdup(history->config_hash) };
	history->looking++;
	sweep_hold(sweep);
	caller_call(env->plugin,
	            (struct outcall){ "config.hashes", SLICE("{}"), NATIVE_READ, on_answer, look },
	            no_obstacle);
}
