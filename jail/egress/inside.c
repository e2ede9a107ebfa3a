/* Inside the jail, before the command gives up its capabilities. */
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <linux/ipv6.h>
#include <linux/netlink.h>

#include "base/file.h"
#include "jail/launch.h"

#define TRUST_FOLDER "/etc/gatelatch"
#define CA_FILE TRUST_FOLDER "/ca.pem"
#define BUNDLE_FILE TRUST_FOLDER "/bundle.pem"
#define MAX_BUNDLE ((size_t)4 << 20)
#define OWN_HOSTS "localhost,127.0.0.1,::1"
#define LOOPBACK_INDEX 1

struct variable {
	const char *name;
	const char *value;
};

static const struct variable proxy_variables[] = {
	{ "http_proxy", EGRESS_URL },  { "HTTP_PROXY", EGRESS_URL },
	{ "https_proxy", EGRESS_URL }, { "HTTPS_PROXY", EGRESS_URL },
	{ "no_proxy", OWN_HOSTS },     { "NO_PROXY", OWN_HOSTS },
	{ "NODE_USE_ENV_PROXY", "1" }, { 0 },
};
static const struct variable trust_variables[] = {
	{ "SSL_CERT_FILE", BUNDLE_FILE },     { "CURL_CA_BUNDLE", BUNDLE_FILE },
	{ "GIT_SSL_CAINFO", BUNDLE_FILE },    { "REQUESTS_CA_BUNDLE", BUNDLE_FILE },
	{ "PIP_CERT", BUNDLE_FILE },          { "NODE_EXTRA_CA_CERTS", CA_FILE },
	{ "npm_config_cafile", BUNDLE_FILE }, { 0 },
};
static const char *const system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/cert.pem",
};

static bool
write_file(int root, const char *path, struct slice text, struct error *err)
{
	autoclose int fd = openat(root, &path[1], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	return (fd >= 0 && fd_write_all(fd, text, err)) || error_sys(err, "cannot write %s", path);
}

/* The bundle has the system's roots too, for the hosts whose TLS passes through. */
bool
doorway_write_trust(const struct launch *launch, int root, struct error *err)
{
	const char *ca = json_get_str(launch->record.egress, "ca");
	autobuf struct buf bundle = { 0 };

	if (!ca)
		return true;
	buf_puts(&bundle, ca);
	for (size_t i = 0; i < COUNT(system_bundles); i++)
		if (file_read(system_bundles[i], MAX_BUNDLE, &bundle, err))
			break;
	if (mkdirat(root, &TRUST_FOLDER[1], 0755) < 0)
		return error_sys(err, "cannot make " TRUST_FOLDER);
	return write_file(root, CA_FILE, slice_of(ca), err) &&
	       write_file(root, BUNDLE_FILE, buf_slice(&bundle), err);
}

static bool
set_all(const struct variable *variables)
{
	for (size_t i = 0; variables[i].name; i++)
		if (setenv(variables[i].name, variables[i].value, 1) < 0)
			return false;
	return true;
}

bool
doorway_set_environment(const struct launch *launch)
{
	const struct record *record = &launch->record;
	const struct variable role_variables[] = {
		{ "GATELATCH_TOKEN", json_string_value(record->token) },
		{ "GATELATCH_URL", EGRESS_URL },
		{ "GATELATCH_SESSION", record->id },
		{ 0 },
	};
	const char *name;
	json_t *value;

	if (!record->egress)
		return true;
	if (record->token)
		return set_all(role_variables);
	json_object_foreach (json_object_get(record->egress, "placeholders"), name, value)
		if (!json_is_string(value) || setenv(name, json_string_value(value), 1) < 0)
			return false;
	return set_all(proxy_variables) &&
	       (!json_get_str(record->egress, "ca") || set_all(trust_variables));
}

/* Takes fd. */
static bool
hand_out(const struct launch *launch, enum egress_fd kind, int fd)
{
	autoclose int owned = fd;
	struct message message = { .type = MESSAGE_EGRESS, .value = (int)kind };

	return owned >= 0 && channel_send(launch->setup, &message, sizeof(message),
	                                  &(struct fds){ { owned }, 1 });
}

/* Puts that one address on the loopback device. The namespace still has no route out. */
static bool
claim(int fd, const union ip_socket *address, size_t alias)
{
	struct in6_ifreq v6 = { address->v6.sin6_addr, IP_BITS, LOOPBACK_INDEX };
	struct ifreq v4 = { .ifr_addr = address->any };
	union ip_socket mask = { .v4 = { AF_INET, .sin_addr = { INADDR_BROADCAST } } };

	if (address->any.sa_family == AF_INET6)
		return ioctl(fd, SIOCSIFADDR, &v6) == 0 || errno == EEXIST;
	snprintf(v4.ifr_name, sizeof(v4.ifr_name), "lo:%u", (unsigned)alias);
	if (ioctl(fd, SIOCSIFADDR, &v4) < 0)
		return errno == EEXIST;
	v4.ifr_netmask = mask.any;
	return ioctl(fd, SIOCSIFNETMASK, &v4) == 0 || errno == EEXIST;
}

/* An address that is in use was named by an earlier rule. */
static bool
listen_at(const struct launch *launch, struct ip ip, uint16_t port, size_t alias, struct error *err)
{
	union ip_socket address = { .v6 = { 0 } };
	socklen_t len = ip_to_socket(ip, port, &address);
	autoclose int fd =
	    socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && (ip_classify(ip) == IP_LOOPBACK || claim(fd, &address, alias)) &&
	    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, &address.any, len) == 0 && listen(fd, SOMAXCONN) == 0 &&
	    hand_out(launch, EGRESS_LISTENER, take_fd(&fd)))
		return true;
	return errno == EADDRINUSE ||
	       error_sys(err, "cannot listen at %s, port %u, inside the jail", ip_format(ip).text,
	                 port);
}

static bool
listen_for_rule(const struct launch *launch, size_t index, struct error *err)
{
	const struct egress_rule *rule = &launch->policy->allow.items[index];

	if (!rule->by_address || rule->range.bits != IP_BITS)
		return true;
	for (size_t i = 0; i < json_array_size(rule->ports); i++) {
		uint16_t port = (uint16_t)json_integer_value(json_array_get(rule->ports, i));

		if (port != EGRESS_PORT && !listen_at(launch, rule->range.base, port, index, err))
			return false;
	}
	return true;
}

bool
doorway_listen(const struct launch *launch, struct error *err)
{
	struct ip loopback;

	if (!launch->record.egress || !launch_makes_network(launch))
		return true;
	if (!ip_parse(SLICE("127.0.0.1"), &loopback) ||
	    !listen_at(launch, loopback, EGRESS_PORT, 0, err))
		return false;
	for (size_t i = 0; i < launch->policy->allow.count; i++)
		if (!listen_for_rule(launch, i, err))
			return false;
	/* Without either, no program is known, and so no rule with `binaries` matches. */
	hand_out(launch, EGRESS_PROC, open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC));
	hand_out(launch, EGRESS_DIAG,
	         socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
	return true;
}
