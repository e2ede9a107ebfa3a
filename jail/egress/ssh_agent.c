#include "jail/egress/ssh_agent.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "jail/record.h"

#define SSH_PORT 22
#define CONNECTION_FD 3
#define MAX_MESSAGE (256 << 10)
/* Not the caller's, which may hold a folder that the jail writes. */
#define SYSTEM_PATH "/usr/bin:/bin:/usr/local/bin"

/* Of the agent's protocol. */
enum {
	AGENT_FAILURE = 5,
	AGENT_LIST_KEYS = 11,
	AGENT_SIGN = 13,
	AGENT_EXTENSION = 27, /* by which ssh proves which server it has reached */
};

bool
ssh_keys_wanted(const struct egress_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		if (rules->items[i].ssh_key)
			return true;
	return false;
}

void
ssh_known_hosts(const struct egress_rules *rules, struct buf *out)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct egress_rule *rule = &rules->items[i];

		for (size_t j = 0; rule->ssh_key && j < json_array_size(rule->ports); j++) {
			int port = (int)json_integer_value(json_array_get(rule->ports, j));

			if (port == SSH_PORT)
				buf_printf(out, "%s %s\n", rule->host, rule->host_key);
			else
				buf_printf(out, "[%s]:%d %s\n", rule->host, port, rule->host_key);
		}
	}
}

static bool
die_with(pid_t parent)
{
	/* ssh-agent is often setgid, which would clear the signal. */
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

static pid_t
spawn(const char *const *argv, const char *socket, int input, int output)
{
	pid_t parent = getpid();
	pid_t child = fork();

	if (child != 0)
		return child;
	if (die_with(parent) && clearenv() == 0 && setenv("PATH", SYSTEM_PATH, 1) == 0 &&
	    setenv("SSH_AUTH_SOCK", socket, 1) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
	    dup2(output, STDOUT_FILENO) >= 0)
		execvp(argv[0], (char *const *)argv);
	_exit(1);
}

/* It prints a line once it listens. The pipe stays open, since more lines follow. */
static bool
start_agent(const char *socket, struct error *err)
{
	const char *const argv[] = { "ssh-agent", "-D", "-s", "-a", socket, NULL };
	int ready[2];
	char first;

	if (pipe2(ready, O_CLOEXEC) < 0 || spawn(argv, socket, STDIN_FILENO, ready[1]) < 0)
		return error_sys(err, "cannot start ssh-agent");
	close(ready[1]);
	return read(ready[0], &first, 1) == 1 ||
	       error_set(err, "a rule with sshKey needs ssh-agent; install OpenSSH's client");
}

/* With the hosts of all the key's rules, since adding a key again replaces its constraints. */
static bool
add_key(const struct egress_rules *rules, const struct egress_rule *rule, const char *socket,
        struct error *err)
{
	const char *path = rule->ssh_key;
	const char *const argv[] = { "ssh-add", "-qk",     "-H", "/dev/stdin",
		                     "-h",      "allowed", path, NULL };
	autoclose int hosts = memfd_create("known_hosts", MFD_CLOEXEC);
	autobuf struct buf lines = { 0 };
	int status = -1;

	for (size_t i = 0; i < rules->count; i++)
		if (slice_is(slice_of(rules->items[i].ssh_key), rule->ssh_key))
			buf_printf(&lines, "allowed %s\n", rules->items[i].host_key);
	if (hosts < 0 || !fd_write_all(hosts, buf_slice(&lines), err))
		return error_sys(err, "cannot list the hosts of %s", path);

	pid_t child = spawn(argv, socket, hosts, STDOUT_FILENO);

	return (child > 0 && waitpid(child, &status, 0) == child && status == 0) ||
	       error_set(err,
	                 "cannot use the sshKey of the rule %s. It needs a private key at %s with "
	                 "no passphrase and mode 600, a whole hostKey, and OpenSSH 8.9 or later",
	                 rule->name, path);
}

static int
dial(const char *path, struct error *err)
{
	struct sockaddr_un address = { AF_UNIX };
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (slice_copy(slice_of(path), address.sun_path, sizeof(address.sun_path)) &&
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return take_fd(&fd);
	error_sys(err, "cannot reach ssh-agent");
	return -1;
}

/* The only connection that a new agent will have; or -1. */
static int
open_agent(const struct egress_rules *rules, const struct record *record)
{
	char folder[] = SSH_AGENT_FOLDER "XXXXXX";
	struct error err;
	bool made =
	    mkdtemp(folder) || error_sys(&err, "cannot make a folder for ssh-agent in /tmp");
	autofree char *socket = path_join(folder, "socket");
	int agent = made && start_agent(socket, &err) ? dial(socket, &err) : -1;

	if (agent < 0)
		record_warn(record, err.text);
	for (size_t i = 0; agent >= 0 && i < rules->count; i++)
		if (rules->items[i].ssh_key && !add_key(rules, &rules->items[i], socket, &err))
			record_warn(record, err.text);
	unlink(socket);
	rmdir(folder);
	return agent;
}

struct agent_message {
	uint32_t len; /* of the body, in network order */
	unsigned char body[MAX_MESSAGE];
};

static bool
receive(int fd, struct agent_message *message)
{
	if (recv(fd, &message->len, sizeof(message->len), MSG_WAITALL) != sizeof(message->len))
		return false;
	size_t len = ntohl(message->len);

	return len > 0 && len <= MAX_MESSAGE &&
	       recv(fd, message->body, len, MSG_WAITALL) == (ssize_t)len;
}

static bool
pass(int fd, const struct agent_message *message)
{
	struct error ignored;

	return fd_write_all(fd, slice_at(message, sizeof(message->len) + ntohl(message->len)),
	                    &ignored);
}

/* Any other request changes the agent, and some make it load a library on the host. */
static void
relay(int jail, int agent)
{
	autofree struct agent_message *message = NEW(struct agent_message);

	while (receive(jail, message)) {
		unsigned char type = message->body[0];

		if (type != AGENT_LIST_KEYS && type != AGENT_SIGN && type != AGENT_EXTENSION) {
			message->len = htonl(1);
			message->body[0] = AGENT_FAILURE;
		} else if (!pass(agent, message) || !receive(agent, message)) {
			return;
		}
		if (!pass(jail, message))
			return;
	}
}

/* Without a terminal, ssh-add asks nobody for a passphrase. */
static bool
keep_only(int connection)
{
	int null = open("/dev/null", O_RDWR);

	return setsid() >= 0 && chdir("/") == 0 && dup2(null, STDIN_FILENO) >= 0 &&
	       dup2(null, STDOUT_FILENO) >= 0 && dup2(connection, CONNECTION_FD) >= 0 &&
	       fcntl(CONNECTION_FD, F_SETFD, FD_CLOEXEC) == 0 &&
	       close_range(CONNECTION_FD + 1, ~0U, 0) == 0;
}

void
ssh_agent_serve(struct ssh_agents *agents, const struct egress_rules *rules, int connection,
                const struct record *record)
{
	pid_t launcher = getpid();
	pid_t *slot = NULL;

	for (size_t i = 0; i < COUNT(agents->relays); i++) {
		if (agents->relays[i] > 0 && waitpid(agents->relays[i], NULL, WNOHANG) != 0)
			agents->relays[i] = 0;
		if (agents->relays[i] <= 0)
			slot = &agents->relays[i];
	}
	if (!slot) {
		record_warn(record,
		            "the jail has too many connections to its SSH agent; close some");
		return;
	}
	if ((*slot = fork()) != 0)
		return;

	int agent = die_with(launcher) && keep_only(connection) ? open_agent(rules, record) : -1;

	if (agent >= 0)
		relay(CONNECTION_FD, agent);
	_exit(0);
}
