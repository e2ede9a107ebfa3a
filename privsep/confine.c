#include "privsep/confine.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define DNS_PORT 53

/* Not all of /etc, which may hold the gateway's token or a credential. */
static const char *const network_files[] = {
	"/etc/hosts",
	"/etc/resolv.conf",
	"/etc/nsswitch.conf",
	"/etc/host.conf",
	"/etc/gai.conf",
	"/etc/ld.so.cache",
	"/etc/ssl/certs",
	"/etc/ssl/openssl.cnf",
	"/etc/pki/tls/certs",
	"/etc/pki/tls/openssl.cnf",
	"/etc/pki/ca-trust",
	"/run/systemd/resolve",
	"/run/resolvconf",
	"/run/NetworkManager",
	"/lib",
	"/lib64",
	"/usr/lib",
	"/usr/lib64",
	"/usr/share",
	"/usr/local/share/ca-certificates",
	"/nix/store",
};

bool
confine_memory(struct error *err)
{
	return (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0 &&
	        prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
	       error_sys(err, "cannot protect the daemon's memory");
}

bool
confine_grant(const struct landlock *rules, const char *path, enum grant what)
{
	autoclose int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;

	return fd >= 0 && landlock_grant(rules, fd, what);
}

void
confine_grant_network(const struct landlock *rules)
{
	for (size_t i = 0; i < COUNT(network_files); i++)
		confine_grant(rules, network_files[i], GRANT_READ);
	confine_grant(rules, getenv("SSL_CERT_FILE"), GRANT_READ);
	confine_grant(rules, getenv("SSL_CERT_DIR"), GRANT_READ);
	landlock_grant_port(rules, DNS_PORT);
}

bool
confine(struct landlock *rules, unsigned abilities, struct error *err)
{
	bool enforced = landlock_enforce(rules, err);

	close(take_fd(&rules->fd));
	return enforced && confine_syscalls(abilities, err);
}
