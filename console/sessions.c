/* Links and sessions. They live in memory alone, so a restart signs everybody out. */
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/random.h"
#include "console/private.h"
#include "gateway/gate.h"

#define MAX_SESSIONS_EACH 32
#define SECRET_SIZE 32

unsigned
person_rights(const struct console *console, const struct person *person)
{
	return config_rights(console->env.config, person->peer.uid, person->peer.gid) &
	       (RIGHT_ADMIN | RIGHT_APPROVE | RIGHT_AUDIT);
}

/* Counted for each user, so that nobody can push another's session out. */
static void
make_room(struct console *console, uid_t uid)
{
	struct session *session, *oldest = NULL;
	size_t count = 0;

	TAILQ_FOREACH (session, &console->sessions, entry)
		if (session->person.peer.uid == uid && count++ == 0)
			oldest = session;
	if (count >= MAX_SESSIONS_EACH)
		session_end(console, oldest);
}

struct digest
secret_make(struct buf *out)
{
	unsigned char bytes[SECRET_SIZE];

	random_bytes(bytes, sizeof(bytes));
	base64url_encode(out, slice_at(bytes, sizeof(bytes)));
	return sha256(buf_slice(out));
}

struct session *
session_start(struct console *console, const struct person *person, int64_t life_ms,
              struct buf *secret)
{
	struct session *session = NEW(struct session);

	session->secret = secret_make(secret);
	session->person = *person;
	session->ends = clock_steady() + life_ms;
	make_room(console, person->peer.uid);
	TAILQ_INSERT_TAIL(&console->sessions, session, entry);
	return session;
}

static bool
is_live(const struct console *console, const struct session *session)
{
	json_auto_t *key = session->passkey ? passkey_enrolled(console, session->passkey) : NULL;

	return clock_steady() < session->ends && (key || !session->passkey);
}

struct session *
session_find(struct console *console, struct slice secret)
{
	struct digest hash = sha256(secret);
	struct session *session;

	TAILQ_FOREACH (session, &console->sessions, entry)
		if (secret_eq(slice_at(&hash, sizeof(hash)),
		              slice_at(&session->secret, sizeof(hash))))
			return is_live(console, session) ? session : NULL;
	return NULL;
}

void
session_end(struct console *console, struct session *session)
{
	calls_end(session);
	TAILQ_REMOVE(&console->sessions, session, entry);
	free(session->passkey);
	free(session);
}

void
sessions_sweep(struct console *console)
{
	for (struct session *each = TAILQ_FIRST(&console->sessions), *next; each; each = next) {
		next = TAILQ_NEXT(each, entry);
		if (!is_live(console, each))
			session_end(console, each);
	}
}

bool
session_record(struct console *console, const struct session *session, const char *event,
               const char *peer, struct error *err)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "user", session->person.user);
	emit_str(&members, "peer", peer);
	emit_str(&members, "fingerprint", session->passkey);
	return store_append(console->env.store, "console", buf_slice(&members)) ||
	       error_as(err, REASON_AUDIT_UNAVAILABLE, LOG_FULL_MESSAGE);
}
