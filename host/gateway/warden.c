#include "host/gateway/warden.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/thread.h"
#include "host/gateway/account.h"
#include "host/gateway/drafts.h"
#include "host/gateway/seal.h"
#include "jail/channel.h"
#include "jail/guarded/warden.h"
#include "jail/policy/path.h"

#define MAX_SEALS 64

struct warden {
	const struct setting *setting;
	int channel;
	pthread_t thread;
	struct error complaint; /* the last, which is not repeated */
	struct drafts drafts;

	pthread_mutex_t lock; /* over the seals, and so over the kept files */
	struct seal seals[MAX_SEALS];
	size_t count;
};

static int
refuse(struct warden *warden, const struct error *err)
{
	if (strcmp(warden->complaint.text, err->text) != 0)
		warden->setting->options->say("gatelatch: %s", err->text);
	warden->complaint = *err;
	return -EROFS;
}

static size_t
depth_of(const char *path)
{
	size_t depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

/* The first entry that covers path, or NULL. */
static const json_t *
entry_over(const struct plan *plan, const char *path)
{
	autofree char *folded = path_folded(path);
	const json_t *entry;
	size_t i;

	json_array_foreach (plan->kept, i, entry) {
		const char *pattern = json_get_str(entry, "pattern");

		if (path_overlaps(pattern, folded) && depth_of(pattern) <= depth_of(folded))
			return entry;
	}
	return NULL;
}

/* To remove a folder or put another in its place changes all that is kept below it. */
static bool
may_replace(const struct warden *warden, const struct plan *plan, const char *path, const char *how,
            struct error *err)
{
	autofree char *folded = path_folded(path);
	struct kept_change change = { entry_over(plan, path), path, how };
	size_t i;

	if (change.entry)
		return account_for(warden->setting, plan, &change, err);
	json_array_foreach (plan->kept, i, change.entry)
		if (path_overlaps(json_get_str(change.entry, "pattern"), folded) &&
		    !account_for(warden->setting, plan, &change, err))
			return false;
	return true;
}

/* An empty folder of skills or plugins loads nothing, and OpenClaw makes them as it starts. */
static bool
may_make_folder(const struct warden *warden, const struct plan *plan, const char *path,
                struct error *err)
{
	autofree char *parent = path_parent(path);
	const struct kept_change change = { entry_over(plan, path), path, "folder" };

	return !change.entry ||
	       (strcmp(json_get_str(change.entry, "kind"), "code") == 0 &&
	        !entry_over(plan, parent)) ||
	       account_for(warden->setting, plan, &change, err);
}

static bool
is_at_top(const struct plan *plan, const char *path)
{
	return path_within(path, plan->state) && path[strlen(plan->state)] &&
	       !strchr(&path[strlen(plan->state) + 1], '/');
}

/* Such a link could become a new agent's workspace, and so a mount of what it leads to. */
static bool
plants_link(const struct plan *plan, const char *path, const char *from)
{
	struct stat info;

	return is_at_top(plan, path) &&
	       (!from[0] || (lstat(from, &info) == 0 && S_ISLNK(info.st_mode)));
}

static bool
spares_drafts(struct warden *warden, const struct plan *plan, const char *path, struct error *err)
{
	return !is_at_top(plan, path) || entry_over(plan, path) ||
	       drafts_claim(&warden->drafts, path) ||
	       error_set(err, "the gateway may not change %s, which has just been made outside",
	                 path);
}

/* Those that leave a folder's entries as they are, and open to its owner. */
static bool
is_harmless_above(const struct warden_question *asked)
{
	if (asked->change == CHANGE_OPEN)
		return (asked->flags & O_TMPFILE) == O_TMPFILE;
	if (asked->change == CHANGE_CHMOD)
		return (asked->mode & S_IRWXU) == S_IRWXU;
	return asked->change >= CHANGE_CHOWN && asked->change <= CHANGE_UTIMENS;
}

static bool
may_change(const struct warden *warden, const struct plan *plan,
           const struct warden_question *asked, struct error *err)
{
	bool swaps = asked->change == CHANGE_RENAME && (asked->flags & RENAME_EXCHANGE);

	if (((asked->from[0] || asked->change == CHANGE_SYMLINK) &&
	     plants_link(plan, asked->path, asked->from)) ||
	    (swaps && plants_link(plan, asked->from, asked->path)))
		return error_set(err, "the gateway may not make a link such as %s", asked->path);
	if (asked->change == CHANGE_MKDIR)
		return may_make_folder(warden, plan, asked->path, err);
	if (is_harmless_above(asked) && !entry_over(plan, asked->path))
		return true;
	return may_replace(warden, plan, asked->path,
	                   asked->change == CHANGE_UNLINK ? "remove" : "other", err);
}

/* With now, those at or below path are finished at once; or all, if that is NULL. */
static void
advance_seals(struct warden *warden, bool now, const char *path)
{
	struct error err;

	for (size_t i = warden->count; i-- > 0;) {
		struct seal *seal = &warden->seals[i];

		if (!seal_advance(seal, now && (!path || path_overlaps(path, seal->path)), &err))
			refuse(warden, &err);
		if (seal_is_over(seal) || (now && !path)) {
			seal_close(seal);
			*seal = warden->seals[--warden->count];
		}
	}
}

/* OpenClaw saves a file as a draft, and then gives it its name. So its content can be judged. */
static bool
is_put(const struct warden_question *asked, const json_t *entry)
{
	return entry && asked->from[0] &&
	       !(asked->change == CHANGE_RENAME && (asked->flags & RENAME_EXCHANGE)) &&
	       (json_object_get(entry, "root") ||
	        strcmp(json_get_str(entry, "kind"), "config") == 0);
}

/* OpenClaw takes a write back if what follows it fails. */
static bool
takes_back(const struct warden *warden, const struct kept_change *put)
{
	for (size_t i = 0; i < warden->count; i++) {
		const struct seal *seal = &warden->seals[i];

		if (!seal->done && strcmp(seal->path, put->path) == 0)
			return seal_replaced(seal, put->content);
	}
	return false;
}

static bool
has_open_seal(const struct warden *warden)
{
	for (size_t i = 0; i < warden->count; i++)
		if (!warden->seals[i].done)
			return true;
	return false;
}

static int
decide(struct warden *warden, const struct plan *plan, const struct warden_question *asked)
{
	CLEANUP(seal_close) struct seal seal = SEAL_NONE;
	struct kept_change put = { entry_over(plan, asked->path), asked->path, "put" };
	struct error err;

	bool moves = asked->change == CHANGE_RENAME && !(asked->flags & RENAME_EXCHANGE);

	if (!spares_drafts(warden, plan, asked->path, &err) ||
	    (asked->from[0] &&
	     (!spares_drafts(warden, plan, asked->from, &err) ||
	      !may_replace(warden, plan, asked->from, moves ? "remove" : "other", &err))))
		return refuse(warden, &err);
	if (!is_put(asked, put.entry) || !seal_open(&seal, asked->from, asked->path)) {
		if (!may_change(warden, plan, asked, &err))
			return refuse(warden, &err);
		/* A seal must not undo what comes after it. */
		if (asked->change == CHANGE_UNLINK || asked->change == CHANGE_RENAME)
			advance_seals(warden, true, asked->path);
		if (asked->change == CHANGE_RENAME)
			advance_seals(warden, true, asked->from);
		return WARDEN_GO_ON;
	}
	put.content = buf_slice(&seal.content);

	bool back = takes_back(warden, &put);

	/* A config is judged against the one before, which must be out of the writer's reach. */
	if (strcmp(json_get_str(put.entry, "kind"), "config") == 0)
		advance_seals(warden, true, "/");
	if (!back && !account_for(warden->setting, plan, &put, &err))
		return refuse(warden, &err);
	advance_seals(warden, true, warden->count == MAX_SEALS ? NULL : asked->path);
	if (!seal_place(&seal, asked->from, asked->change == CHANGE_LINK, (unsigned)asked->flags))
		return -errno;
	warden->seals[warden->count++] = seal;
	seal = SEAL_NONE;
	return 0;
}

static bool
answer(struct warden *warden)
{
	struct warden_question asked;

	if (!channel_receive(warden->channel, &asked, sizeof(asked), NULL))
		return false;

	CLEANUP(plan_cleanup) struct plan *plan = plan_current();
	int result = decide(warden, plan, &asked);

	return channel_send(warden->channel, &result, sizeof(result), NULL);
}

static void *
attend(void *ctx)
{
	struct warden *warden = ctx;

	for (bool open = true; open;) {
		struct pollfd channel = { warden->channel, POLLIN };
		bool asked = poll(&channel, 1, warden->count > 0 ? SEAL_POLL_MS : -1) > 0;

		pthread_mutex_lock(&warden->lock);
		open = !asked || answer(warden);
		if (!open)
			advance_seals(warden, true, NULL);
		else if (warden->count > 0)
			advance_seals(warden,
			              has_open_seal(warden) && !account_is_open(warden->setting),
			              "/");
		pthread_mutex_unlock(&warden->lock);
	}
	return NULL;
}

struct warden *
warden_start(const struct setting *setting, int channel, struct error *err)
{
	struct warden *warden = NEW(struct warden);

	warden->setting = setting;
	warden->channel = channel;
	warden->drafts = drafts_new();
	pthread_mutex_init(&warden->lock, NULL);
	if (thread_start(&warden->thread, "warden", attend, warden, err))
		return warden;
	close(channel);
	json_decref(warden->drafts.own);
	free(warden);
	return NULL;
}

void
warden_stop(struct warden *warden)
{
	if (!warden)
		return;
	shutdown(warden->channel, SHUT_RDWR);
	pthread_join(warden->thread, NULL);
	close(warden->channel);
	json_decref(warden->drafts.own);
	free(warden);
}

bool
warden_pause(struct warden *warden)
{
	if (!warden)
		return true;
	pthread_mutex_lock(&warden->lock);
	if (!has_open_seal(warden))
		return true;
	pthread_mutex_unlock(&warden->lock);
	return false;
}

void
warden_resume(struct warden *warden)
{
	if (warden)
		pthread_mutex_unlock(&warden->lock);
}
