/* Outside the jail. */
#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/path.h"
#include "jail/launch.h"

#define RESETS_AT_ONCE 16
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
	const struct egress_rules *rules = &launch->policy->allow;

	/* Now, so that the command listens at the addresses that the launcher will give out. */
	for (size_t i = 0; i < rules->count; i++)
		if (!rules->items[i].by_address && rules->items[i].host[0] != '*')
			names_address(&launch->doorway.names, rules, rules->items[i].host);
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
	int *const single[EGRESS_FD_KINDS] = {
		[EGRESS_PROC] = &doorway->proc,
		[EGRESS_DIAG] = &doorway->diag,
		[EGRESS_DNS] = &doorway->dns,
		[EGRESS_RESETS] = &doorway->resets,
		[EGRESS_SSH_AGENT] = &doorway->ssh_agent,
	};

	if (single[kind]) {
		*single[kind] = fd;
		return;
	}
	doorway->listeners = xreallocarray(doorway->listeners, doorway->count + 1, sizeof(int));
	doorway->listeners[doorway->count++] = fd;
}

static struct destination
local_end(int connection)
{
	union ip_socket local = { .v4 = { AF_INET } };
	uint16_t port = 0;

	getsockname(connection, &local.any, &(socklen_t){ sizeof(local) });

	struct ip ip = ip_of_socket(&local, &port);

	return destination_of(ip, port);
}

/* NULL if the jail means the address itself. */
static const char *
name_of(const struct launch *launch, struct destination to, const json_t *programs)
{
	const struct egress_rules *rules = &launch->policy->allow;
	struct attempt by_address = { programs, to };
	struct attempt by_name = { programs, { "localhost", to.port } };

	if (strcmp(to.host, "127.0.0.1") != 0)
		return names_find(&launch->doorway.names, to.ip);
	for (size_t i = 0; i < rules->count; i++)
		if (egress_rule_covers(&rules->items[i], &by_address))
			return NULL;
	for (size_t i = 0; i < rules->count; i++)
		if (strcmp(rules->items[i].host, by_name.to.host) == 0 &&
		    egress_rule_covers(&rules->items[i], &by_name))
			return rules->items[i].host;
	return NULL;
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

	struct destination to = local_end(connection);
	json_t *programs = program_identify(doorway, &launch->policy->allow, connection);
	json_auto_t *said = json_pack("{ss so ss*}", "jail", launch->record.id, "programs",
	                              programs, "name", name_of(launch, to, programs));

	json_append(&text, said);
	if ((launch->record.presence.fd < 0 || !hand_over(doorway, &text, connection)) &&
	    to.port == EGRESS_PORT)
		send(connection, NO_DAEMON, strlen(NO_DAEMON), MSG_NOSIGNAL);
}

void
doorway_accept_ssh_agent(struct launch *launch)
{
	autoclose int connection = accept4(launch->doorway.ssh_agent, NULL, NULL, SOCK_CLOEXEC);

	if (connection >= 0)
		ssh_agent_serve(&launch->doorway.ssh_agents, &launch->policy->allow, connection,
		                &launch->record);
}

void
doorway_answer(struct launch *launch)
{
	struct doorway *doorway = &launch->doorway;
	char query[MAX_DNS_MESSAGE];
	union ip_socket asker;
	socklen_t size = sizeof(asker);
	ssize_t len = recvfrom(doorway->dns, query, sizeof(query), 0, &asker.any, &size);
	autobuf struct buf answer = { 0 };

	if (len > 0 && names_answer(&doorway->names, &launch->policy->allow,
	                            slice_at(query, (size_t)len), &answer))
		sendto(doorway->dns, answer.data, answer.len, 0, &asker.any, size);
}

void
doorway_report_resets(struct launch *launch)
{
	const struct doorway *doorway = &launch->doorway;
	struct reset reset;

	for (int i = 0;
	     i < RESETS_AT_ONCE && recv(doorway->resets, &reset, sizeof(reset), 0) == sizeof(reset);
	     i++) {
		union ip_socket from = { .v4 = {
			                     AF_INET, reset.tcp.th_sport, { reset.ip.saddr } } };
		uint16_t port;
		const char *name = names_find(&doorway->names, ip_of_socket(&from, &port));

		if (name)
			json_decref(record_call(
			    &launch->record, "egress.refused",
			    json_pack("{so}", "to", json_sprintf("%s:%u", name, port)), NULL));
	}
}

void
doorway_close(struct doorway *doorway)
{
	for (size_t i = 0; i < doorway->count; i++)
		close(doorway->listeners[i]);
	fd_close(&doorway->proc);
	fd_close(&doorway->diag);
	fd_close(&doorway->dns);
	fd_close(&doorway->resets);
	fd_close(&doorway->ssh_agent);
	names_free(&doorway->names);
	rpc_close(&doorway->daemon);
	free(doorway->listeners);
	free(doorway->socket);
}
