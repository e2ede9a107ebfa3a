#include "gateway/quota.h"

#include "base/emit.h"

bool
quota_has_room(struct throttle *throttle, const char *subject, struct error *err)
{
	autobuf struct buf members = { 0 };

	if (throttle_log(throttle, subject, err))
		return true;
	emit_str(&members, "subject", subject);
	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", err->reason);
	emit_str(&members, "message", err->text);
	store_append_anonymous(throttle_store(throttle), err->reason, buf_slice(&members));
	return false;
}

bool
quota_append(struct throttle *throttle, const char *subject, const char *kind, struct slice members)
{
	throttle_logged(throttle, subject, members.len);
	return store_append(throttle_store(throttle), kind, members);
}

static void
commit(struct throttle *throttle, const char *subject, const char *kind, struct slice members,
       bool persist, change_done_fn *done, void *ctx)
{
	struct change change = { .persist = persist };

	throttle_logged(throttle, subject, members.len);
	change_record(&change, kind, members);
	store_commit(throttle_store(throttle), &change, done, ctx);
}

void
quota_commit(struct throttle *throttle, const char *subject, const char *kind, struct slice members,
             change_done_fn *done, void *ctx)
{
	commit(throttle, subject, kind, members, false, done, ctx);
}

void
quota_persist(struct throttle *throttle, const char *subject, const char *kind,
              struct slice members)
{
	commit(throttle, subject, kind, members, true, NULL, NULL);
}
