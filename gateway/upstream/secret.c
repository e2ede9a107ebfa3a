/* Holding the gateway's token, and keeping it out of all that leaves the daemon. */
#include <inttypes.h>
#include <sys/stat.h>

#include "audit/redact.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/path.h"
#include "config/openclaw.h"
#include "config/secret_source.h"
#include "gateway/upstream/inner.h"

/* File times are coarse, so a second change this soon after the first may leave them the same. */
#define SETTLE_MS 20

void
secret_hide(struct upstream *upstream, struct slice secret)
{
	masker_add(&upstream->masker, secret);
	/* A command that asks the gateway by itself records nothing, and has no redactor. */
	if (upstream->env.redactor)
		redactor_know(upstream->env.redactor, secret);
}

void
secret_refresh(struct upstream *upstream)
{
	const struct upstream_env *env = &upstream->env;
	CLEANUP(secret_wipe) struct secret fresh = { 0 };
	const struct secret_source *source = &env->config->upstream.secret;
	bool ours = upstream->tries_next && rotation_read_next(upstream, &fresh);

	if (!ours && !secret_read(source, &fresh, &upstream->unread)) {
		ours = rotation_read_next(upstream, &fresh);
		if (!ours)
			return;
	}
	struct slice value = buf_slice(&fresh.value);
	upstream->secret.password = fresh.password;
	if (secret_eq(value, buf_slice(&upstream->secret.value)))
		return;
	upstream->jail.knows_secret =
	    ours || !upstream->jail.watch || jailed_could_read(source, value);
	upstream->shunned_until = 0;
	secret_hide(upstream, value);

	struct secret old = upstream->secret;
	upstream->secret = fresh;
	fresh = old;
}

/* Hides the secret that the files hold now, and notes which files it depends on. */
static void
read_files(struct upstream *upstream)
{
	const struct secret_source *source = &upstream->env.config->upstream.secret;
	CLEANUP(secret_wipe) struct secret secret = { 0 };
	CLEANUP(openclaw_cleanup) struct openclaw *oc = NULL;
	enum secret_place place = PLACE_FILE;
	struct error ignored;

	if (source->origin == SECRET_OPENCLAW)
		oc = openclaw_load(source->where, &ignored);
	if (source->origin == SECRET_FILE ? secret_read(source, &secret, &ignored)
	                                  : oc && openclaw_secret(oc, &secret, &place, &ignored))
		secret_hide(upstream, buf_slice(&secret.value));
	/* A config that cannot be read may be mended in any of the files that it had. */
	if (oc == NULL && upstream->secret_files)
		return;
	json_decref(upstream->secret_files);
	upstream->secret_files = oc ? openclaw_files(oc) : json_array();
	json_array_append_new(upstream->secret_files, json_string_nocheck(source->where));
	if (oc && place != PLACE_CONFIG) {
		autofree char *dotenv = path_join(oc->state, ".env");

		json_array_append_new(upstream->secret_files, json_string_nocheck(dotenv));
	}
}

/* Whether any of them may have changed since the last call. */
static bool
files_changed(struct upstream *upstream)
{
	uint64_t stamp = 1;
	bool settled = true;

	for (size_t i = 0; i < json_array_size(upstream->secret_files); i++) {
		struct stat status = { 0 };

		stat(json_string_value(json_array_get(upstream->secret_files, i)), &status);

		const int64_t facts[] = { (int64_t)status.st_ino, status.st_size,
			                  status.st_ctim.tv_sec, status.st_ctim.tv_nsec };
		int64_t changed =
		    status.st_ctim.tv_sec * SECOND_MS + status.st_ctim.tv_nsec / 1000000;

		stamp = stamp * 31 + slice_hash(slice_at(facts, sizeof(facts)));
		settled &= imaxabs(clock_now() - changed) > SETTLE_MS;
	}

	bool same = stamp == upstream->secret_stamp;

	upstream->secret_stamp = settled ? stamp : 0;
	return !same;
}

/*
 * A token that was changed by hand is a secret before the gateway takes it, so the files are looked
 * at before anything is masked or recorded. The daemon goes on using the old one until it is
 * refused.
 */
static void
look_for_new(void *ctx)
{
	struct upstream *upstream = ctx;
	uint64_t turn = loop_turns(upstream->env.loop);

	/* A look costs a sixth of a read. No gateway takes a new token within one turn. */
	if (turn > 0 && turn == upstream->looked_in_turn)
		return;
	upstream->looked_in_turn = turn;
	if (upstream->env.config->upstream.secret.origin != SECRET_ENVIRONMENT &&
	    files_changed(upstream))
		read_files(upstream);
}

void
secret_open(struct upstream *upstream)
{
	redactor_before_use(upstream->env.redactor, look_for_new, upstream);
}

void
secret_close(struct upstream *upstream)
{
	if (upstream->env.redactor)
		redactor_before_use(upstream->env.redactor, NULL, NULL);
	secret_wipe(&upstream->secret);
	masker_wipe(&upstream->masker);
	json_decref(upstream->secret_files);
}

const struct masker *
upstream_masker(struct upstream *upstream)
{
	look_for_new(upstream);
	return &upstream->masker;
}

void
upstream_authorize(const struct upstream *upstream, struct buf *head)
{
	buf_printf(head, "Authorization: Bearer %s\r\n", buf_str(&upstream->secret.value));
}
