#include "daemon/upgrade.h"

#include "audit/store.h"
#include "base/alloc.h"
#include "base/scan.h"
#include "config/release.h"
#include "gateway/upstream.h"
#include "notify/notify.h"
#include "policies/catalog/catalog.h"

#define TABLE "upstream"
#define KEY SLICE("release")
#define MAX_RECORDED 200
#define MAX_TOLD 10
#define MAX_NAME 80
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct upgrade_watch {
	struct daemon *daemon;
	struct upstream_watcher watcher;
	struct buf release; /* the last that was seen */
};

static json_t *
unknown_in(struct slice hello, const char *section, const struct index *known)
{
	struct slice names = scan_get(scan_get(hello, "features"), section), item;
	json_t *unknown = json_array();

	if (scan_type(names) != SCAN_ARRAY)
		return unknown;
	while (json_array_size(unknown) < MAX_RECORDED && scan_item(&names, &item)) {
		autobuf struct buf name = { 0 };

		if (scan_string(item, &name) && !index_find(known, buf_slice(&name)))
			json_array_append_new(unknown,
			                      json_text(slice_head(buf_slice(&name), MAX_NAME)));
	}
	return unknown;
}

json_t *
upgrade_unknown_methods(const struct daemon *daemon)
{
	return unknown_in(upstream_hello(daemon->upstream), "methods",
	                  &daemon->policy->catalog->methods);
}

/* The names are the gateway's, and a notice goes to a phone, so only plain ones are told. */
static void
tell_denied(struct buf *text, const json_t *methods)
{
	size_t count = json_array_size(methods), told = 0;

	for (size_t i = 0; i < count && told < MAX_TOLD; i++) {
		struct slice name = json_slice(json_array_get(methods, i));

		if (strspn(name.ptr, NAME_CHARS) == name.len)
			buf_printf(text, "%s%s",
			           told++ ? ", " : " Denied until they are listed: ", name.ptr);
	}
	if (told > 0 && told < count)
		buf_printf(text, " and %zu more", count - told);
	buf_puts(text, told > 0 ? "." : "");
}

static void
announce(const struct daemon *daemon, const char *release, bool known, const json_t *methods)
{
	autofree char *title = xasprintf("The gateway is now OpenClaw %s", release);
	autobuf struct buf text = { 0 };

	buf_puts(&text, "Run `gatelatch harden` again, since its settings depend on the release.");
	if (!known)
		buf_printf(
		    &text,
		    " gatelatch knows releases up to %s. It refuses each new method, event and "
		    "chat command, and each new param of a method that changes something. "
		    "`gatelatch policy compare` prints them, to be added to the policy.",
		    release_newest());
	tell_denied(&text, methods);
	daemon_warn("%s. %s", title, buf_str(&text));
	notify_send(daemon->notify, &(struct notice){ "alert", title, buf_str(&text) });
}

static void
record(struct change *change, const char *from, const char *to, bool known, json_t *methods,
       json_t *events)
{
	json_auto_t *all =
	    json_pack("{ss ss* ss sb sO sO}", "event", "release_changed", "from", from, "to", to,
	              "known", known, "deniedMethods", methods, "deniedEvents", events);
	autobuf struct buf text = { 0 };

	json_append(&text, all);
	change_record(change, "daemon", slice_at(&text.data[1], text.len - 2));
}

static void
on_event(struct upstream_watcher *watcher, struct slice name, UNUSED struct slice payload)
{
	struct upgrade_watch *watch = CONTAINER(watcher, struct upgrade_watch, watcher);
	const struct daemon *daemon = watch->daemon;

	if (!slice_is(name, "connect"))
		return;

	struct slice hello = upstream_hello(daemon->upstream);
	struct slice given = release_in_hello(hello);
	autofree char *release = given.len > 0 ? slice_dup(given) : xstrdup("unknown");
	const char *before = watch->release.len > 0 ? buf_str(&watch->release) : NULL;
	bool known = release_find(given) != NULL;
	struct change change = { 0 };

	if (before && strcmp(before, release) == 0)
		return;
	if (before || !known) {
		json_auto_t *methods = upgrade_unknown_methods(daemon);
		json_auto_t *events = unknown_in(hello, "events", &daemon->policy->catalog->events);

		record(&change, before, release, known, methods, events);
		announce(daemon, release, known, methods);
	}
	change_put(&change, TABLE, KEY, slice_of(release));
	store_commit(daemon->store, &change, NULL, NULL);
	buf_truncate(&watch->release, 0);
	buf_puts(&watch->release, release);
}

void
upgrade_watch_open(struct daemon *daemon)
{
	struct upgrade_watch *watch = daemon->upgrade_watch = NEW(struct upgrade_watch);
	struct error err;
	bool found;

	*watch = (struct upgrade_watch){ daemon, { .event = on_event } };
	if (!store_get(daemon->store, TABLE, KEY, &watch->release, &found, &err))
		daemon_warn("cannot read which release the gateway last was: %s", err.text);
	upstream_watch(daemon->upstream, &watch->watcher);
}

void
upgrade_watch_close(struct daemon *daemon)
{
	if (!daemon->upgrade_watch)
		return;
	upstream_unwatch(&daemon->upgrade_watch->watcher);
	buf_free(&daemon->upgrade_watch->release);
	free(TAKE(daemon->upgrade_watch));
}
