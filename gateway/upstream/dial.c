/*
 * Reaching the gateway: at its port, or in its jail. There is no address for the latter. `gateway
 * run` connects to the daemon, and is handed one end of a socket pair for each connection.
 */
#include <fcntl.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/net/acceptor.h"
#include "base/path.h"
#include "config/openclaw.h"
#include "gateway/upstream/inner.h"

/* It sends nothing, so this is its end. */
static void
on_jail_gone(void *ctx)
{
	struct upstream *upstream = ctx;

	watch_stop(TAKE(upstream->jail.watch));
	close(upstream->jail.fd);
}

static void
on_jail(void *ctx, int fd)
{
	struct upstream *upstream = ctx;
	struct ucred peer;

	if (upstream->jail.watch ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0 ||
	    !(config_rights(upstream->env.config, peer.uid, peer.gid) & RIGHT_AGENT)) {
		close(fd);
		return;
	}
	upstream->jail.fd = fd;
	upstream->jail.watch = watch_start(upstream->env.loop, fd, on_jail_gone, upstream);
}

void
upstream_await_jail(struct upstream *upstream, int fd, const char *path)
{
	upstream->jail.path = xstrdup(path);
	upstream->jail.acceptor = acceptor_start(upstream->env.loop, fd, on_jail, upstream);
}

bool
upstream_is_jailed(const struct upstream *upstream)
{
	return upstream->jail.watch != NULL;
}

void
jailed_stop(struct upstream *upstream)
{
	autofree char *path = TAKE(upstream->jail.path);

	if (path)
		unlink(path);
	acceptor_stop(TAKE(upstream->jail.acceptor));
	if (upstream->jail.watch)
		on_jail_gone(upstream);
}

static bool
hand_over(int channel, int fd, uint16_t port)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { .room = { 0 } };
	struct iovec data = { &port, sizeof(port) };
	struct msghdr message = { .msg_iov = &data,
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = sizeof(control) };

	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(channel, &message, MSG_NOSIGNAL) == sizeof(port);
}

struct stream *
upstream_dial(const struct upstream *upstream, uint16_t port, enum rank rank)
{
	struct endpoint gateway = upstream->env.config->upstream.endpoint;
	int ends[2];

	/* Both families have it at the same place. */
	if (port)
		((struct sockaddr_in *)&gateway.address)->sin_port = htons(port);
	if (!upstream->jail.watch)
		return stream_connect(upstream->env.loop, (const struct sockaddr *)&gateway.address,
		                      gateway.address_len, rank);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return NULL;

	autoclose int ours = ends[0];
	autoclose int theirs = ends[1];

	return reserve_allows(ours, rank) && hand_over(upstream->jail.fd, theirs, port)
	           ? stream_dialled(upstream->env.loop, take_fd(&ours))
	           : NULL;
}

/* It asks where the open file is, since a link on the way may be changing. */
static bool
file_holds(const char *path, const char *within, struct slice secret)
{
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	autofree char *link = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(buf_wipe) struct buf text = { 0 };
	char real[PATH_MAX] = "";
	struct error ignored;

	return readlink(link, real, sizeof(real) - 1) > 0 && path_within(real, within) &&
	       fd_read_all(fd, OPENCLAW_MAX_FILE, &text, &ignored) &&
	       slice_has(buf_slice(&text), secret);
}

/*
 * For a moment after a write, its config holds what the writer adds. That could name any file or
 * variable of the daemon's as its token, to be sent that.
 */
bool
jailed_could_read(const struct secret_source *source, struct slice secret)
{
	struct error ignored;

	if (source->origin == SECRET_FILE)
		return file_holds(source->where, source->where, secret);

	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(source->where, &ignored);
	autofree char *state = oc ? realpath(oc->state, NULL) : NULL;

	if (!state)
		return false;

	json_auto_t *files = openclaw_files(oc);
	bool found = file_holds(oc->path, state, secret);

	json_array_append_new(files, json_sprintf("%s/.env", state));
	for (size_t i = 0; !found && i < json_array_size(files); i++)
		found = file_holds(json_string_value(json_array_get(files, i)), state, secret);
	return found;
}

bool
upstream_genuine(const struct upstream *upstream, const struct stream *stream, struct error *err)
{
	struct sockaddr_storage own = { 0 };

	getsockname(stream_fd(stream), (struct sockaddr *)&own, &(socklen_t){ sizeof(own) });
	if (own.ss_family != AF_UNIX)
		return port_is_trusted(upstream->env.config, stream, err);
	return upstream->jail.knows_secret ||
	       error_set(err,
	                 "it is jailed, and its new token comes from outside its state folder; if "
	                 "that is your doing, run `gatelatch policy reload`");
}
