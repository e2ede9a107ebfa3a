#include "daemon/control/server.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/json_input.h"
#include "base/net/acceptor.h"
#include "base/net/stream.h"
#include "base/user.h"
#include "control/dispatch.h"
#include "control/socket.h"
#include "daemon/control/pool.h"
#include "scopes/tokens.h"

#define MAX_LINE ((size_t)16 << 20)
#define MAX_UNREAD ((size_t)1 << 20)
/* For a user whom the config gives no right. */
#define MAX_STRANGER_LINE ((size_t)64 << 10)
/* About what jansson takes for an empty object, its costliest value. */
#define VALUE_BYTES 256
#define TOO_MUCH "this user's calls hold too much of the daemon's memory; send less at once"

struct local_socket {
	struct control *control;
	bool agent;
	char *path;
	struct acceptor *acceptor;
};

struct control {
	struct dispatcher *dispatcher;
	const struct config *config;
	struct local_socket sockets[2];
	LIST_HEAD(, peer) peers;
	struct pool pools[POOL_KINDS];
};

struct peer {
	const struct local_socket *local;
	struct stream *stream;
	struct op caller; /* who it is */
	struct op *op;    /* that is running */
	size_t op_bytes;  /* that its params take */
	struct pool_member member;
	size_t searched;
	bool stalled;
	LIST_ENTRY(peer) link;
};

static void
peer_free(struct peer *peer)
{
	pool_leave(&peer->member);
	LIST_REMOVE(peer, link);
	if (peer->stream)
		stream_close(peer->stream);
	if (peer->op)
		op_abandon(peer->op);
	free((char *)peer->caller.user);
	free(peer);
}

/* False if its user holds too much. */
static bool
charge(struct peer *peer, size_t input)
{
	return pool_charge(&peer->member, input + peer->op_bytes + stream_backlog(peer->stream));
}

/* The most that a line takes once it is parsed: each value follows one of these three bytes. */
static size_t
parsed_size(struct slice line)
{
	size_t values = 1;
	bool quoted = false;

	for (size_t i = 0; i < line.len; i++) {
		char byte = line.ptr[i];

		i += byte == '\\';
		quoted ^= byte == '"';
		values += !quoted && (byte == ',' || byte == '[' || byte == '{');
	}
	return line.len + values * VALUE_BYTES;
}

static size_t
write_lines(void *ctx, struct slice lines)
{
	struct peer *peer = ctx;

	stream_write(peer->stream, lines);
	return stream_backlog(peer->stream);
}

static void
on_op_ended(void *ctx, bool complete)
{
	struct peer *peer = ctx;

	peer->op = NULL;
	peer->op_bytes = 0;
	peer->stalled = stream_backlog(peer->stream) > MAX_UNREAD;
	stream_pause(peer->stream, peer->stalled);
	if (!complete)
		peer_free(peer);
}

static void
expel(struct peer *peer, const struct error *err)
{
	autobuf struct buf line = { 0 };

	failure_format(&line, err);
	stream_write(peer->stream, buf_slice(&line));
	peer_free(peer);
}

static void
refuse(struct peer *peer, const char *why)
{
	struct error err;

	expel(peer, error_fill(&err, REASON_USAGE, 0,
	                       "%s; send one {\"op\":NAME,\"params\":{...}} a line", why));
}

static void
on_line(struct peer *peer, struct slice line)
{
	struct error err = { .text = "the request has no op, or its params are no object" };
	json_auto_t *request = json_parse_input(line, &err);
	struct op call = peer->caller;

	call.crowded = pool_crowded(&peer->member, stream_fd(peer->stream));
	call.name = json_get_str(request, "op");
	call.params = json_object_get(request, "params");
	if (call.name == NULL || (call.params && !json_is_object(call.params))) {
		refuse(peer, err.text);
		return;
	}
	peer->op = op_prepare(&call, peer->local->agent,
	                      (struct op_sink){ write_lines, on_op_ended, peer });
	op_run(peer->op);
}

/* It reads on while an op runs, to see the peer leave. */
static size_t
on_read(void *ctx, char *data, size_t len)
{
	struct peer *peer = ctx;
	const char *end =
	    peer->op ? NULL : memchr(&data[peer->searched], '\n', len - peer->searched);
	size_t line_len = end ? (size_t)(end - data) : len;
	struct error err;

	if (line_len > (peer->caller.rights ? MAX_LINE : MAX_STRANGER_LINE)) {
		refuse(peer, "the request is too long");
		return len;
	}
	if (end)
		peer->op_bytes = parsed_size(slice_at(data, line_len));
	if (!charge(peer, end ? len - line_len : len)) {
		expel(peer, error_fill(&err, REASON_RATE_LIMITED, 0, TOO_MUCH));
		return len;
	}
	peer->searched = end || peer->op ? 0 : len;
	if (end == NULL)
		return 0;
	on_line(peer, slice_at(data, line_len));
	return line_len + 1;
}

static void
on_drained(void *ctx)
{
	struct peer *peer = ctx;

	if (peer->op)
		op_drained(peer->op);
	else if (peer->stalled)
		on_op_ended(peer, true);
}

static void
on_ended(void *ctx, UNUSED const char *why)
{
	struct peer *peer = ctx;

	peer->stream = NULL;
	peer_free(peer);
}

static struct pool *
pool_for(const struct local_socket *local, unsigned rights)
{
	struct pool *pools = local->control->pools;

	if (local->agent)
		return &pools[rights & RIGHT_AGENT ? POOL_AGENTS : POOL_OTHERS];
	return &pools[rights & (RIGHT_ADMIN | RIGHT_APPROVE) ? POOL_ADMINS : POOL_OTHERS];
}

/* Closed without an answer, the peer would think that no daemon runs. */
static void
turn_away(int fd)
{
	autobuf struct buf line = { 0 };
	struct error err;

	failure_format(&line, error_fill(&err, REASON_RATE_LIMITED, 0,
	                                 "gatelatch has too many connections; end some jails or "
	                                 "clients, or raise its limit on open files"));
	send(fd, line.data, line.len, MSG_NOSIGNAL);
	close(fd);
}

static void
evict(struct pool_member *member)
{
	struct peer *peer = CONTAINER(member, struct peer, member);

	stream_abort(TAKE(peer->stream));
	peer_free(peer);
}

static void
on_connection(void *ctx, int fd)
{
	static const struct stream_handler handler = { on_read, on_drained, on_ended };
	const struct local_socket *local = ctx;
	struct control *control = local->control;
	struct op caller = { .dispatcher = control->dispatcher };
	socklen_t len = sizeof(caller.peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller.peer, &len) != 0) {
		close(fd);
		return;
	}
	caller.rights = config_rights(control->config, caller.peer.uid, caller.peer.gid);

	struct pool *pool = pool_for(local, caller.rights);
	struct pool_member *victim;

	if (!pool_has_room(pool, fd, &victim)) {
		turn_away(fd);
		return;
	}
	if (victim)
		evict(victim);
	caller.user = user_name(caller.peer.uid);

	struct peer *peer = NEW(struct peer);
	*peer =
	    (struct peer){ local, stream_open(control->dispatcher->loop, fd, NO_SLICE), caller };
	pool_join(pool, &peer->member, caller.peer.uid);
	LIST_INSERT_HEAD(&control->peers, peer, link);
	stream_handle(peer->stream, &handler, peer);
}

/* The socket's mode is only the first check: each op checks its peer's rights. */
/* Commands that are given --home look for the sockets there. */
static bool
link_from_home(const struct config *config, const char *name, const char *path, struct error *err)
{
	autofree char *alias = xasprintf("%s/%s", config->home, name);
	struct stat one, other;

	if (stat(alias, &one) == 0 && stat(path, &other) == 0 && one.st_ino == other.st_ino &&
	    one.st_dev == other.st_dev)
		return true;
	unlink(alias);
	return symlink(path, alias) == 0 || error_sys(err, "cannot link %s to %s", alias, path);
}

static bool
socket_open(struct control *control, bool agent, struct error *err)
{
	const struct config *config = control->config;
	const char *name = agent ? AGENT_SOCKET : CONTROL_SOCKET;
	autofree char *path = xasprintf("%s/%s", config->sockets, name);
	autoclose int fd = local_listen(config, path, err);
	struct local_socket *local = &control->sockets[agent];

	if (fd < 0 || !link_from_home(config, name, path, err))
		return false;
	*local = (struct local_socket){ control, agent, TAKE(path) };
	local->acceptor =
	    acceptor_start(control->dispatcher->loop, take_fd(&fd), on_connection, local);
	return true;
}

void
control_close(struct control *control)
{
	if (control == NULL)
		return;
	while (!LIST_EMPTY(&control->peers))
		peer_free(LIST_FIRST(&control->peers));
	for (size_t i = 0; i < COUNT(control->sockets); i++) {
		acceptor_stop(control->sockets[i].acceptor);
		if (control->sockets[i].path)
			unlink(control->sockets[i].path);
		free(control->sockets[i].path);
	}
	free(control);
}

struct control *
control_open(struct dispatcher *dispatcher, const struct config *config, struct error *err)
{
	struct control *control = NEW(struct control);

	control->dispatcher = dispatcher;
	control->config = config;
	for (enum pool_kind kind = 0; kind < POOL_KINDS; kind++)
		control->pools[kind].kind = kind;
	if (socket_open(control, false, err) && socket_open(control, true, err))
		return control;
	control_close(control);
	return NULL;
}
