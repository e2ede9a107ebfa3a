/* Outside the jail. */
#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/path.h"
#include "jail/launch.h"

#define NO_DAEMON                                                                            \
	"HTTP/1.1 503 gatelatch: the daemon is not running, and the jail has no network\r\n" \
	"Content-Length: 0\r\nConnection: close\r\n\r\n"

/* A state folder may only link to the agent socket. The others are beside the real one. */
static char *
sibling_socket(const struct launch *launch, const char *name)
{
	autofree char *real = realpath(launch->record.socket, NULL);
	autofree char *folder = path_parent(real ? real : launch->record.socket);

	return path_join(folder, name);
}

/* As `gatelatch exec` does, and so with the same rights. The daemon ends it with the jail. */
bool
doorway_prepare(struct launch *launch, struct error *err)
{
	const char *role = launch->request->role;

	if (!role)
		return true;
	if (launch->request->join || !launch->policy->loopback)
		return error_set(err, "--role needs a jail of its own, with network.loopback");

	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;
	autofree char *path = sibling_socket(launch, CONTROL_SOCKET);

	if (!rpc_open(&rpc, path, err))
		return false;
	json_auto_t *minted = rpc_call(
	    &rpc, "token.mint",
	    json_pack("{s[o] sb}", "roles", json_text(slice_of(role)), "leased", true), err);

	launch->record.token = json_incref(json_object_get(minted, "token"));
	return minted != NULL;
}

bool
doorway_wanted(const struct launch *launch)
{
	return launch->policy->allow.count > 0 || launch->request->role || launch->share.egress;
}

void
doorway_keep(struct doorway *doorway, enum egress_fd kind, int fd)
{
	if (kind != EGRESS_LISTENER) {
		*(kind == EGRESS_PROC ? &doorway->proc : &doorway->diag) = fd;
		return;
	}
	doorway->listeners = xreallocarray(doorway->listeners, doorway->count + 1, sizeof(int));
	doorway->listeners[doorway->count++] = fd;
}

static void
turn_away(int connection)
{
	union ip_socket local;
	uint16_t port = 0;

	if (getsockname(connection, &local.any, &(socklen_t){ sizeof(local) }) == 0)
		ip_of_socket(&local, &port);
	if (port == EGRESS_PORT)
		send(connection, NO_DAEMON, strlen(NO_DAEMON), MSG_NOSIGNAL);
}

/* The kept connection may lead to a daemon that has gone, or be full. Then a new one is made. */
static bool
hand_over(struct doorway *doorway, const struct buf *text, int connection)
{
	const struct fds fds = { { connection }, 1 };
	struct rpc *daemon = &doorway->daemon;
	struct error ignored;

	if (daemon->fd >= 0 && channel_send(daemon->fd, text->data, text->len, &fds))
		return true;
	rpc_close(daemon);
	return rpc_open(daemon, doorway->socket, &ignored) &&
	       fcntl(daemon->fd, F_SETFL, O_NONBLOCK) == 0 &&
	       channel_send(daemon->fd, text->data, text->len, &fds);
}

void
doorway_accept(struct launch *launch, int listener)
{
	struct doorway *doorway = &launch->doorway;
	autoclose int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	autobuf struct buf text = { 0 };

	if (connection < 0)
		return;
	if (!doorway->socket)
		doorway->socket = sibling_socket(launch, EGRESS_SOCKET);

	json_auto_t *said =
	    json_pack("{ss so}", "jail", launch->record.id, "programs",
	              program_identify(doorway, &launch->policy->allow, connection));

	json_append(&text, said);
	if (launch->record.presence.fd < 0 || !hand_over(doorway, &text, connection))
		turn_away(connection);
}

void
doorway_close(struct doorway *doorway)
{
	for (size_t i = 0; i < doorway->count; i++)
		close(doorway->listeners[i]);
	fd_close(&doorway->proc);
	fd_close(&doorway->diag);
	rpc_close(&doorway->daemon);
	free(doorway->listeners);
	free(doorway->socket);
}
