/* Outside the jail. */
#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/home.h"
#include "base/path.h"
#include "jail/egress/egress.h"

#define RESETS_AT_ONCE 16
#define NO_DAEMON                                                                            \
	"HTTP/1.1 503 gatelatch: the daemon is not running, and the jail has no network\r\n" \
	"Content-Length: 0\r\nConnection: close\r\n\r\n"

/* A state folder may only link to the agent socket. The others are beside the real one. */
static char *
sibling_socket(const struct jail_network *network, const char *name)
{
	autofree char *real = realpath(network->record->socket, NULL);
	autofree char *folder = path_parent(real ? real : network->record->socket);

	return path_join(folder, name);
}

struct jail_network
jail_network_init(const struct jail_request *request, struct record *record,
                  const struct share *share)
{
	return (struct jail_network){
		request,    record,    share,        &request->policy->allow, .proc = -1,
		.diag = -1, .dns = -1, .resets = -1, .ssh_agent = -1,         .daemon = RPC_CLOSED
	};
}

/* Before the fork, so that the child listens at the addresses that the launcher will give out. */
static void
reserve_names(struct jail_network *network)
{
	const struct egress_rules *rules = network->rules;

	for (size_t i = 0; i < rules->count; i++)
		if (!rules->items[i].by_address && rules->items[i].host[0] != '*')
			names_address(&network->names, rules, rules->items[i].host);
}

/* As `gatelatch exec` does, and so with the same rights. The daemon ends it with the jail. */
bool
jail_network_prepare(struct jail_network *network, struct error *err)
{
	const char *role = network->request->role;

	reserve_names(network);
	if (!role)
		return true;
	if (network->request->join || !network->request->policy->loopback)
		return error_set(err, "--role needs a jail of its own, with network.loopback");

	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;
	autofree char *path = sibling_socket(network, CONTROL_SOCKET);

	if (!rpc_open(&rpc, path, err))
		return false;
	json_auto_t *minted =
	    rpc_call(&rpc, "token.mint",
	             json_pack("{s[o] sb so}", "roles", json_text(slice_of(role)), "leased", true,
	                       "session", json_text(slice_of(record_session(network->record)))),
	             err);

	network->record->token = json_incref(json_object_get(minted, "token"));
	return minted != NULL;
}

bool
jail_network_wanted(const struct jail_network *network)
{
	return network->rules->count > 0 || network->request->role || network->share->egress;
}

void
jail_network_keep(struct jail_network *network, enum egress_fd kind, int fd)
{
	int *const single[EGRESS_FD_KINDS] = {
		[EGRESS_PROC] = &network->proc,
		[EGRESS_DIAG] = &network->diag,
		[EGRESS_DNS] = &network->dns,
		[EGRESS_RESETS] = &network->resets,
		[EGRESS_SSH_AGENT] = &network->ssh_agent,
	};

	if (single[kind]) {
		*single[kind] = fd;
		return;
	}
	network->listeners = xreallocarray(network->listeners, network->count + 1, sizeof(int));
	network->listeners[network->count++] = fd;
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
name_of(const struct jail_network *network, struct destination to, const json_t *programs)
{
	const struct egress_rules *rules = network->rules;
	struct attempt by_address = { programs, to };
	struct attempt by_name = { programs, { "localhost", to.port } };

	if (strcmp(to.host, "127.0.0.1") != 0)
		return names_find(&network->names, to.ip);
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
hand_over(struct jail_network *network, const struct buf *text, int connection)
{
	const struct fds fds = { { connection }, 1 };
	struct rpc *daemon = &network->daemon;
	struct error ignored;

	if (daemon->fd >= 0 && channel_send(daemon->fd, text->data, text->len, &fds))
		return true;
	rpc_close(daemon);
	return rpc_open(daemon, network->socket, &ignored) &&
	       fcntl(daemon->fd, F_SETFL, O_NONBLOCK) == 0 &&
	       channel_send(daemon->fd, text->data, text->len, &fds);
}

void
jail_network_accept(struct jail_network *network, int listener)
{
	autoclose int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	autobuf struct buf text = { 0 };

	if (connection < 0)
		return;
	if (!network->socket)
		network->socket = sibling_socket(network, EGRESS_SOCKET);

	struct destination to = local_end(connection);
	json_auto_t *said = json_pack("{ss}", "jail", network->record->id);
	/* A VM's connections are all made by one program, which is ours. */
	json_t *programs = network->share->vm
	                       ? json_array()
	                       : program_identify(network, network->rules, connection, said);

	json_object_update_new(said, json_pack("{so ss*}", "programs", programs, "name",
	                                       name_of(network, to, programs)));
	json_append(&text, said);
	if ((network->record->presence.fd < 0 || !hand_over(network, &text, connection)) &&
	    to.port == EGRESS_PORT)
		send(connection, NO_DAEMON, strlen(NO_DAEMON), MSG_NOSIGNAL);
}

void
jail_network_accept_ssh_agent(struct jail_network *network)
{
	autoclose int connection = accept4(network->ssh_agent, NULL, NULL, SOCK_CLOEXEC);

	if (connection >= 0)
		ssh_agent_serve(&network->ssh_agents, network->rules, connection, network->record);
}

void
jail_network_answer(struct jail_network *network)
{
	char query[MAX_DNS_MESSAGE];
	union ip_socket asker;
	socklen_t size = sizeof(asker);
	ssize_t len = recvfrom(network->dns, query, sizeof(query), 0, &asker.any, &size);
	autobuf struct buf answer = { 0 };

	if (len > 0 &&
	    names_answer(&network->names, network->rules, slice_at(query, (size_t)len), &answer))
		sendto(network->dns, answer.data, answer.len, 0, &asker.any, size);
}

void
jail_network_report_resets(struct jail_network *network)
{
	struct reset reset;

	for (int i = 0;
	     i < RESETS_AT_ONCE && recv(network->resets, &reset, sizeof(reset), 0) == sizeof(reset);
	     i++) {
		union ip_socket from = { .v4 = {
			                     AF_INET, reset.tcp.th_sport, { reset.ip.saddr } } };
		uint16_t port;
		const char *name = names_find(&network->names, ip_of_socket(&from, &port));

		if (name)
			json_decref(record_call(
			    network->record, "egress.refused",
			    json_pack("{so}", "to", json_sprintf("%s:%u", name, port)), NULL));
	}
}

static void
close_sockets(struct jail_network *network)
{
	while (network->count > 0)
		close(network->listeners[--network->count]);
	fd_close(&network->diag);
	fd_close(&network->dns);
	fd_close(&network->resets);
}

void
jail_network_change(struct jail_network *network, const struct egress_rules *rules)
{
	close_sockets(network);
	network->rules = rules;
	reserve_names(network);
}

void
jail_network_leave(struct jail_network *network)
{
	close_sockets(network);
	fd_close(&network->proc);
	fd_close(&network->ssh_agent);
}

void
jail_network_close(struct jail_network *network)
{
	jail_network_leave(network);
	names_free(&network->names);
	rpc_close(&network->daemon);
	free(network->listeners);
	free(network->socket);
}
