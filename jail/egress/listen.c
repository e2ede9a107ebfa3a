/* The launcher's sockets inside a jail's network namespace, which has no route out. */
#include <arpa/nameser.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <linux/filter.h>
#include <linux/ipv6.h>
#include <linux/netlink.h>

#include "jail/egress/egress.h"

#define LOOPBACK_INDEX 1
#define V4_BITS 32
#define MASK(bits) (~0U << (V4_BITS - (bits)))

struct opening {
	int channel; /* on which they go out */
	const struct egress_rules *rules;
	struct names *names;
};

static struct ip
address(const char *text)
{
	struct ip ip;

	if (!ip_parse(slice_of(text), &ip))
		abort();
	return ip;
}

bool
jail_network_hand_out(int channel, enum egress_fd kind, int fd)
{
	autoclose int owned = fd;
	struct message message = { .type = MESSAGE_EGRESS, .value = (int)kind };

	return owned >= 0 &&
	       channel_send(channel, &message, sizeof(message), &(struct fds){ { owned }, 1 });
}

/* Puts an address on the loopback device; for IPv4, with all that share its first bits. */
static bool
claim(struct ip ip, unsigned bits)
{
	union ip_socket at = { .v6 = { 0 } };
	union ip_socket mask = { .v4 = { AF_INET, .sin_addr = { htonl(MASK(bits)) } } };

	ip_to_socket(ip, 0, &at);

	autoclose int fd = socket(at.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct in6_ifreq v6 = { at.v6.sin6_addr, IP_BITS, LOOPBACK_INDEX };
	struct ifreq v4 = { .ifr_addr = at.any };

	if (at.any.sa_family == AF_INET6)
		return ioctl(fd, SIOCSIFADDR, &v6) == 0 || errno == EEXIST;
	snprintf(v4.ifr_name, sizeof(v4.ifr_name), "lo:%x", ntohl(at.v4.sin_addr.s_addr));
	if (ioctl(fd, SIOCSIFADDR, &v4) < 0)
		return errno == EEXIST;
	v4.ifr_netmask = mask.any;
	return ioctl(fd, SIOCSIFNETMASK, &v4) == 0 || errno == EEXIST;
}

static int
bound_socket(struct ip ip, uint16_t port, int type)
{
	union ip_socket at = { .v6 = { 0 } };
	socklen_t len = ip_to_socket(ip, port, &at);
	autoclose int fd = socket(at.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &at.any, len) < 0 || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -1;
	return take_fd(&fd);
}

/* An address that is in use is served for an earlier rule. */
static bool
listen_at(const struct opening *opening, struct ip ip, uint16_t port, struct error *err)
{
	return jail_network_hand_out(opening->channel, EGRESS_LISTENER,
	                             bound_socket(ip, port, SOCK_STREAM)) ||
	       errno == EADDRINUSE ||
	       error_sys(err, "cannot listen at %s, port %u, inside the jail", ip_format(ip).text,
	                 port);
}

static bool
listen_on_ports(const struct opening *opening, const struct egress_rule *rule, struct ip ip,
                struct error *err)
{
	if (!rule->ports)
		return listen_at(opening, ip, url_usual_port(false), err) &&
		       listen_at(opening, ip, url_usual_port(true), err);
	for (size_t i = 0; i < json_array_size(rule->ports); i++) {
		uint16_t port = (uint16_t)json_integer_value(json_array_get(rule->ports, i));

		if (port != EGRESS_PORT && !listen_at(opening, ip, port, err))
			return false;
	}
	return true;
}

static bool
is_pattern(const struct egress_rule *rule)
{
	return rule->host[0] == '*';
}

/* At the host's own address, so that the jail's servers can have the port on loopback. */
static bool
listen_for_host(const struct opening *opening, const struct egress_rule *rule, struct error *err)
{
	struct ip ip = rule->range.base;

	if (!rule->by_address)
		ip = names_address(opening->names, opening->rules, rule->host);
	else if (rule->range.bits != IP_BITS || !rule->ports)
		return true;
	else if (ip_classify(ip) != IP_LOOPBACK && !claim(ip, V4_BITS))
		return error_sys(err, "cannot make the address %s inside the jail", rule->host);
	return listen_on_ports(opening, rule, ip, err);
}

/* Patterns first: a listener on every address cannot follow one on the same port. */
static bool
listen_for_rules(const struct opening *opening, struct error *err)
{
	const struct egress_rules *rules = opening->rules;

	for (size_t i = 0; i < rules->count; i++)
		if (is_pattern(&rules->items[i]) &&
		    !listen_on_ports(opening, &rules->items[i], address("0.0.0.0"), err))
			return false;
	for (size_t i = 0; i < rules->count; i++)
		if (!is_pattern(&rules->items[i]) &&
		    !listen_for_host(opening, &rules->items[i], err))
			return false;
	return true;
}

/* Gets the kernel's own refusal of each connection to a made-up address where nothing listens. */
static int
reset_socket(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct iphdr, saddr)),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, MASK(NAMES_BITS)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IP_MADE_UP, 0, 5),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct reset, tcp.th_flags)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct reset, tcp.th_seq)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, sizeof(struct reset)),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { COUNT(steps), steps };
	autoclose int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0)
		return -1;
	return take_fd(&fd);
}

bool
jail_network_open_sockets(struct jail_network *network, int channel, struct error *err)
{
	const struct opening opening = { channel, network->rules, &network->names };
	struct ip loopback = address("127.0.0.1");

	if (!claim(names_base(), NAMES_BITS) ||
	    !jail_network_hand_out(channel, EGRESS_DNS,
	                           bound_socket(loopback, NS_DEFAULTPORT, SOCK_DGRAM)))
		return error_sys(err, "cannot serve names inside the jail");
	if (!listen_at(&opening, loopback, EGRESS_PORT, err) || !listen_for_rules(&opening, err))
		return false;
	/* Without it, a port that no rule has is refused with no reason given. */
	jail_network_hand_out(channel, EGRESS_RESETS, reset_socket());
	/* Without it or /proc, no program is known, and so no rule with `binaries` matches. */
	jail_network_hand_out(channel, EGRESS_DIAG,
	                      socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
	return true;
}

void
jail_network_mirror(struct jail_network *network, const union ip_socket *place)
{
	uint16_t port;
	struct ip ip = ip_of_socket(place, &port);

	if (network->dns < 0) {
		claim(names_base(), NAMES_BITS);
		network->dns = bound_socket(address("127.0.0.1"), NS_DEFAULTPORT, SOCK_DGRAM);
		network->resets = reset_socket();
	}
	if (ip_classify(ip) != IP_LOOPBACK && !ip_eq(ip, address("0.0.0.0")))
		claim(ip, V4_BITS);
	jail_network_keep(network, EGRESS_LISTENER, bound_socket(ip, port, SOCK_STREAM));
}

bool
jail_network_listen(struct jail_network *network, int channel, struct error *err)
{
	/* One that follows its policy may get its first rule later. */
	if (!network->record->egress && !network->request->reload)
		return true;
	jail_network_hand_out(channel, EGRESS_PROC,
	                      open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC));
	return !network->record->egress || jail_network_open_sockets(network, channel, err);
}
