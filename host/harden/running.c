#include "host/harden/running.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/emit.h"
#include "gateway/upstream/direct_read.h"
#include "host/harden/settings.h"

/* A gateway that must restart lets its turns finish first. */
#define WAIT_MINUTES 3
#define PAUSE_MS 500
#define WHILE_STOPPED "stop the gateway, run this again, and then start it"

/* What `init` would have written, for the gateway's user, who may not read the daemon's config. */
static struct config *
config_for(const struct openclaw *oc, struct error *err)
{
	autobuf struct buf text = { 0 };

	buf_printf(&text, "users: {agents: [%u]}\nupstream:\n  url: ws://127.0.0.1:%u\n", oc->owner,
	           openclaw_port(oc));
	buf_puts(&text, "  openclawConfig: ");
	emit_quoted(&text, slice_of(oc->path));
	return config_parse(oc->state, buf_slice(&text), err);
}

static bool
is_stopped(const struct endpoint *gateway)
{
	autoclose int fd = socket(gateway->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return connect(fd, (const struct sockaddr *)&gateway->address, gateway->address_len) != 0 &&
	       errno == ECONNREFUSED;
}

static bool
is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool
has_applied(const json_t *answer)
{
	const json_t *applied = json_object_get(answer, "appliedConfigHash");

	return json_is_string(applied) &&
	       json_equal(applied, json_object_get(answer, "configRevisionHash"));
}

/* 2026.7 does not say which config it runs on, but it loads the plugin only with the new one. */
static bool
has_loaded_plugin(const struct running *gateway)
{
	struct error ignored;
	json_auto_t *asked = upstream_direct_read(gateway->config, "health", &ignored);

	return json_has_str(json_at(asked, "payload.plugins.loaded"), PLUGIN_ID);
}

static bool
has_taken(const struct running *gateway, const json_t *now, bool changed)
{
	const json_t *revision = json_object_get(now, "configRevisionHash");

	if (!revision)
		return json_is_true(json_object_get(now, "valid")) && has_loaded_plugin(gateway);
	return has_applied(now) &&
	       !(changed &&
	         json_equal(revision, json_object_get(gateway->before, "configRevisionHash")));
}

bool
running_open(struct running *gateway, const struct site *site, const struct openclaw *oc,
             const char *release, struct error *err)
{
	gateway->config = site->config ?: (gateway->made = config_for(oc, err));
	if (!gateway->config)
		return false;
	if (is_stopped(&gateway->config->upstream.endpoint))
		return true;

	json_auto_t *asked = upstream_direct_read(gateway->config, "config.get", err);
	const char *runs = json_str_at(asked, "hello.server.version") ?: "unknown";
	const char *path = json_str_at(asked, "payload.path") ?: "unknown";

	if (!asked)
		return error_wrap(err, "there is no way to confirm a change, so " WHILE_STOPPED);
	if (strcmp(runs, release) != 0)
		return error_set(
		    err,
		    "the running gateway is OpenClaw %s, but the program is %s; restart "
		    "the gateway, or name its program with --openclaw",
		    runs, release);
	if (!is_same_file(path, oc->path))
		return error_set(
		    err, "the running gateway reads %s; name that with --openclaw-config", path);
	gateway->before = json_incref(json_object_get(asked, "payload"));
	return true;
}

bool
running_will_reload(const struct running *gateway, const struct openclaw *oc, bool changes,
                    struct error *err)
{
	if (!gateway->before || (!changes && has_taken(gateway, gateway->before, false)) ||
	    !slice_is(slice_of(json_str_at(oc->config, "gateway.reload.mode")), "off"))
		return true;
	return error_set(err, "gateway.reload.mode is off, so the running gateway would go on "
	                      "without the jail; " WHILE_STOPPED);
}

static sigset_t
stop_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	return set;
}

void
running_defer_signals(void)
{
	sigset_t set = stop_signals();

	sigprocmask(SIG_BLOCK, &set, NULL);
}

bool
running_confirm(const struct running *gateway, bool changed, struct error *err)
{
	int64_t deadline = clock_steady() + WAIT_MINUTES * MINUTE_MS;
	sigset_t stops = stop_signals();

	if (!gateway->before)
		return true;
	do {
		/* It does not answer while it restarts. */
		json_auto_t *asked = upstream_direct_read(gateway->config, "config.get", err);
		const json_t *now = json_object_get(asked, "payload");
		const json_t *issue = json_array_get(json_object_get(now, "issues"), 0);

		if (has_taken(gateway, now, changed))
			return true;
		/* It may still be speaking of the file that was there before. */
		if (json_is_false(json_object_get(now, "valid")) &&
		    !json_equal(json_object_get(now, "hash"),
		                json_object_get(gateway->before, "hash")))
			return error_set(err, "the running gateway rejects the result (%s: %s)",
			                 json_get_str(issue, "path") ?: "",
			                 json_get_str(issue, "message") ?: "");
		if (sigtimedwait(&stops, NULL, &(struct timespec){ 0, PAUSE_MS * 1000000L }) > 0)
			return error_set(err, "interrupted before the gateway took the result");
	} while (clock_steady() < deadline);
	return error_set(err,
	                 "the running gateway did not take the result in %d minutes; see its "
	                 "log, or " WHILE_STOPPED,
	                 WAIT_MINUTES);
}

bool
running_is_jailed(const struct site *site)
{
	struct error ignored;
	json_auto_t *facts = site_call(site, "doctor.facts", NULL, &ignored);

	return json_is_true(json_object_get(facts, "gatewayJailed"));
}

bool
running_confirm_jailed(const struct site *site, const struct openclaw *oc, const char *unit,
                       struct error *err)
{
	int64_t deadline = clock_steady() + WAIT_MINUTES * MINUTE_MS;
	CLEANUP(config_cleanup) struct config *direct = config_for(oc, err);
	sigset_t stops = stop_signals();

	/* Then the gateway that runs is not the service's. */
	if (direct && !is_stopped(&direct->upstream.endpoint))
		return true;
	do {
		json_auto_t *facts = site_call(site, "doctor.facts", NULL, err);

		if (!facts || (json_is_true(json_object_get(facts, "gatewayJailed")) &&
		               !json_object_get(facts, "gatewayError")))
			return true;
	} while (clock_steady() < deadline &&
	         sigtimedwait(&stops, NULL, &(struct timespec){ 0, PAUSE_MS * 1000000L }) < 0);
	return error_set(err, "the gateway did not come back in its jail; see the journal of %s",
	                 unit);
}

void
running_close(struct running *gateway)
{
	config_free(gateway->made);
	json_decref(gateway->before);
}
