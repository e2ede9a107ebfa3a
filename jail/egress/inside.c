/* The files and variables by which a jail's programs find their way out. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "jail/egress/egress.h"

#define MAX_BUNDLE ((size_t)4 << 20)
#define OWN_HOSTS "localhost,127.0.0.1,::1"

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
static bool
write_trust(const struct jail_network *network, int root, struct error *err)
{
	const char *ca = json_get_str(network->record->egress, "ca");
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
offer_ssh_agent(const struct jail_network *network, int channel, int root,
                const struct landlock *rules, struct error *err)
{
	if (!ssh_keys_wanted(network->rules))
		return true;

	struct sockaddr_un address = { AF_UNIX, "." SSH_AGENT_SOCKET };
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	autobuf struct buf hosts = { 0 };

	if (mkdirat(root, &SSH_FOLDER[1], 0755) < 0 || fchdir(root) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_sys(err, "cannot listen at " SSH_AGENT_SOCKET);

	autoclose int path = open(address.sun_path, O_PATH | O_CLOEXEC);

	if (!landlock_grant(rules, path, GRANT_SOCKET) ||
	    !jail_network_hand_out(channel, EGRESS_SSH_AGENT, take_fd(&fd)))
		return error_sys(err, "cannot open " SSH_AGENT_SOCKET " to the jail");
	ssh_known_hosts(network->rules, &hosts);
	return write_file(root, SSH_KNOWN_HOSTS, buf_slice(&hosts), err);
}

bool
jail_network_write_files(const struct jail_network *network, int channel, int root,
                         const struct landlock *rules, struct error *err)
{
	return !network->record->egress ||
	       (write_file(root, RESOLVER_FILE, SLICE("nameserver 127.0.0.1\n"), err) &&
	        write_trust(network, root, err) &&
	        offer_ssh_agent(network, channel, root, rules, err));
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
jail_network_set_environment(const struct jail_network *network)
{
	const struct record *record = network->record;
	const struct variable role_variables[] = {
		{ "GATELATCH_TOKEN", json_string_value(record->token) },
		{ "GATELATCH_URL", EGRESS_URL },
		{ "GATELATCH_SESSION", record_session(record) },
		{ 0 },
	};
	const char *name;
	json_t *value;

	if (!record->egress)
		return true;
	if (ssh_keys_wanted(network->rules) && setenv("SSH_AUTH_SOCK", SSH_AGENT_SOCKET, 1) < 0)
		return false;
	if (record->token)
		return set_all(role_variables) &&
		       (!json_object_get(record->egress, "storageTls") || set_all(trust_variables));
	json_object_foreach (json_object_get(record->egress, "placeholders"), name, value)
		if (!json_is_string(value) || setenv(name, json_string_value(value), 1) < 0)
			return false;
	return set_all(proxy_variables) &&
	       (!json_get_str(record->egress, "ca") || set_all(trust_variables));
}
