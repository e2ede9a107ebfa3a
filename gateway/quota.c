#include "gateway/quota.h"

#include "base/emit.h"
#include "gateway/throttle.h"

bool
quota_has_room(struct daemon *daemon, const char *subject, struct error *err)
{
	autobuf struct buf members = { 0 };

	if (throttle_log(daemon, subject, err))
		return true;
	emit_str(&members, "subject", subject);
	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", err->reason);
	emit_str(&members, "message", err->text);
	store_append_anonymous(daemon->store, err->reason, buf_slice(&members));
	return false;
}

bool
quota_append(struct daemon *daemon, const char *subject, const char *kind, struct slice members)
{
	throttle_logged(daemon, subject, members.len);
	return store_append(daemon->store, kind, members);
}

static void
commit(struct daemon *daemon, const char *subject, const char *kind, struct slice members,
       bool persist, change_done_fn *done, void *ctx)
{
	struct change change = { .persist = persist };

	throttle_logged(daemon, subject, members.len);
	change_record(&change, kind, members);
	store_commit(daemon->store, &change, done, ctx);
}

void
quota_commit(struct daemon *daemon, const char *subject, const char *kind, struct slice members,
             change_done_fn *done, void *ctx)
{
	commit(daemon, subject, kind, members, false, done, ctx);
}

void
quota_persist(struct daemon *daemon, const char *subject, const char *kind, struct slice members)
{
	commit(daemon, subject, kind, members, true, NULL, NULL);
}
