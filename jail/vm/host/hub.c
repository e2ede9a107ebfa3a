#include "jail/vm/host/hub.h"

#include <stdio.h>
#include <sys/un.h>

#include <arpa/nameser.h>

#include "base/file.h"
#include "jail/egress/egress.h"
#include "jail/vm/host/files.h"
#include "jail/vm/host/qemu.h"
#include "jail/vm/mux.h"

/* How much of the console's last output an error has room for. */
#define CONSOLE_KEPT 600

struct hub {
	struct mux mux;
	bool booted;
	uint32_t next_stream; /* the guest numbers its own from the top down */
	int system;           /* the stream of this jail's files, until the guest is there */
	int dns;
	json_t *views; /* the number of each, by its description */
	struct buf console;
};

static const struct sockaddr_un hub_address = { AF_UNIX, "\0gatelatch-vm" };

int
hub_listen(void)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&hub_address, sizeof(hub_address)) < 0)
		return -1;
	return take_fd(&fd);
}

static int
dial(const void *address, socklen_t size, int type)
{
	autoclose int fd = socket(((const struct sockaddr *)address)->sa_family, type, 0);

	if (fd < 0 || connect(fd, address, size) < 0)
		return -1;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return take_fd(&fd);
}

bool
hub_attach(const struct fds *fds)
{
	autoclose int hub = dial(&hub_address, sizeof(hub_address), SOCK_DGRAM);

	return hub >= 0 && channel_send(hub, "", 1, fds);
}

static void
announce(struct hub *hub, enum frame_kind kind, uint32_t view)
{
	struct arrival arrival = { .view = view };

	clock_gettime(CLOCK_REALTIME, &arrival.now);
	mux_send(&hub->mux, kind, hub->next_stream, slice_at(&arrival, sizeof(arrival)));
}

/* A line of /proc/net/tcp or tcp6, such as "0: 0100007F:48F8 00000000:0000 0A". */
static void
add_listener(struct buf *places, const char *line)
{
	union ip_socket place = { .v6 = { 0 } };
	char address[33], port[5], state[3];

	if (sscanf(line, "%*s %32[0-9A-F]:%4s %*s %2s", address, port, state) != 3 ||
	    strtol(state, NULL, 16) != TCP_LISTEN)
		return;
	bool v4 = strlen(address) == 2 * sizeof(place.v4.sin_addr);
	uint32_t *words = v4 ? &place.v4.sin_addr.s_addr : place.v6.sin6_addr.s6_addr32;

	for (size_t i = strlen(address) / 8; i-- > 0; address[i * 8] = '\0')
		words[i] = (uint32_t)strtoul(&address[i * 8], NULL, 16);
	place.any.sa_family = v4 ? AF_INET : AF_INET6;
	place.v4.sin_port = htons((uint16_t)strtoul(port, NULL, 16));
	buf_add(places, slice_at(&place, sizeof(place)));
}

/* Every listener here is the launcher's, which changes them with the policy. */
static void
send_places(struct hub *hub)
{
	static const char *const tables[] = { "/proc/net/tcp", "/proc/net/tcp6" };
	autobuf struct buf places = { 0 };
	char line[256];

	for (size_t i = 0; i < COUNT(tables); i++) {
		FILE *table = fopen(tables[i], "re");

		while (table && fgets(line, sizeof(line), table))
			add_listener(&places, line);
		if (table)
			fclose(table);
	}
	if (access(SSH_AGENT_SOCKET, F_OK) == 0)
		buf_add(&places,
		        slice_at(&(union ip_socket){ .v6 = { AF_UNIX } }, sizeof(union ip_socket)));
	mux_send(&hub->mux, FRAME_PLACES, 0, buf_slice(&places));
}

/* A view has the number of the first session that had it, which is never 0. */
static uint32_t
number_view(struct hub *hub, struct slice text)
{
	if (text.len == 0)
		return 0;
	if (!json_object_getn(hub->views, text.ptr, text.len))
		json_object_setn_new_nocheck(hub->views, text.ptr, text.len,
		                             json_integer(hub->next_stream));
	return (uint32_t)json_integer_value(json_object_getn(hub->views, text.ptr, text.len));
}

static void
take_client(struct hub *hub, int listener)
{
	CLEANUP(fds_close) struct fds fds = { 0 };
	autobuf struct buf view = { 0 };
	struct error ignored;
	char byte;

	if (!channel_receive(listener, &byte, sizeof(byte), &fds) ||
	    fds.count != SESSION_STREAMS + 1 ||
	    !fd_read_all(fds.fd[SESSION_STREAMS], SIZE_MAX / 2, &view, &ignored))
		return;
	send_places(hub);
	announce(hub, FRAME_SESSION, number_view(hub, buf_slice(&view)));
	for (size_t i = 0; i < SESSION_STREAMS; i++)
		mux_add(&hub->mux, hub->next_stream++, take_fd(&fds.fd[i]), false);
}

static int
connect_for_guest(const union ip_socket *place)
{
	static const struct sockaddr_un agent = { AF_UNIX, SSH_AGENT_SOCKET };

	return place->any.sa_family == AF_UNIX ? dial(&agent, sizeof(agent), SOCK_STREAM)
	                                       : dial(place, sizeof(*place), SOCK_STREAM);
}

static void
ask_launcher(struct hub *hub, struct slice query)
{
	struct sockaddr_in server = { AF_INET, htons(NS_DEFAULTPORT), { htonl(INADDR_LOOPBACK) } };

	if (hub->dns < 0)
		hub->dns = dial(&server, sizeof(server), SOCK_DGRAM | SOCK_NONBLOCK);
	send(hub->dns, query.ptr, query.len, 0);
}

static void
answer_guest(struct hub *hub)
{
	char answer[2 * MAX_DNS_MESSAGE];
	ssize_t len = recv(hub->dns, answer, sizeof(answer), 0);

	if (len > 0)
		mux_send(&hub->mux, FRAME_DNS, 0, slice_at(answer, (size_t)len));
}

static void
on_frame(struct mux *mux, struct frame frame, struct slice payload)
{
	struct hub *hub = CONTAINER(mux, struct hub, mux);
	union ip_socket place;

	if (frame.kind == FRAME_HELLO && !hub->booted) {
		hub->booted = true;
		announce(hub, FRAME_SYSTEM, 0);
		mux_add(mux, hub->next_stream++, take_fd(&hub->system), false);
	}
	if (frame.kind == FRAME_CONNECT && frame_payload(payload, &place, sizeof(place)))
		mux_add(mux, frame.number, connect_for_guest(&place), false);
	if (frame.kind == FRAME_DNS)
		ask_launcher(hub, payload);
}

/* False at its end. */
static bool
keep_console(struct hub *hub, int console)
{
	ssize_t len = read(console, buf_reserve(&hub->console, BUFSIZ), BUFSIZ);

	if (len > 0)
		buf_grew(&hub->console, (size_t)len);
	if (hub->console.len > CONSOLE_KEPT)
		buf_consume(&hub->console, hub->console.len - CONSOLE_KEPT);
	return len > 0;
}

static bool
start_system(struct hub *hub, struct error *err)
{
	int ends[2];
	pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ? -1 : fork();

	if (child < 0)
		return error_sys(err, "cannot start the VM's file server");
	if (child == 0)
		files_main(ends[1], true);
	close(ends[1]);
	hub->system = ends[0];
	return true;
}

void
hub_main(const struct job *job, int listener)
{
	struct hub hub = { .mux.on_frame = on_frame, .dns = -1, .views = json_object() };
	struct error err;
	int console;

	if (!qemu_start(job, &hub.mux.port, &console, &err) || !start_system(&hub, &err))
		channel_fail(job->launcher, JAIL_NOT_MADE, &err);
	for (bool talks = true;;) {
		struct pollfd others[] = {
			{ hub.booted ? listener : -1, POLLIN },
			{ hub.dns, POLLIN },
			{ talks ? console : -1, POLLIN },
		};

		if (!mux_turn(&hub.mux, others, COUNT(others)))
			break;
		if (others[0].revents)
			take_client(&hub, listener);
		if (others[1].revents)
			answer_guest(&hub);
		if (others[2].revents)
			talks = keep_console(&hub, console);
	}
	keep_console(&hub, console);
	error_fill(&err, "", 0, "the VM has stopped: %s",
	           hub.console.len > 0 ? buf_str(&hub.console) : "QEMU was killed");
	channel_fail(job->launcher, JAIL_NOT_MADE, &err);
}
