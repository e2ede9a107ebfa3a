#include "base/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Newer than the headers that we build with. */
#define FS_REFER (1ULL << 13)
#define FS_TRUNCATE (1ULL << 14)
#define FS_IOCTL_DEV (1ULL << 15)
#define FS_RESOLVE_UNIX (1ULL << 16)
#define NET_TCP (3ULL << 0)
#define NET_CONNECT_TCP (1ULL << 1)
#define NET_UDP (3ULL << 2)
#define SCOPE_SOCKETS_AND_SIGNALS (3ULL << 0)
#define RULE_NET_PORT 2

#define ALL UINT64_MAX
#define FS_FIRST ((1ULL << 13) - 1)
#define FS_EXECUTE LANDLOCK_ACCESS_FS_EXECUTE
#define FS_READ LANDLOCK_ACCESS_FS_READ_FILE
#define FS_WRITE (LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE)
#define FS_LIST LANDLOCK_ACCESS_FS_READ_DIR
#define FS_MAKE_DEVICE (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)
#define FS_OF_FILES (FS_EXECUTE | FS_READ | FS_WRITE | FS_IOCTL_DEV | FS_RESOLVE_UNIX)

struct ruleset {
	uint64_t fs;
	uint64_t net;
	uint64_t scoped;
};

static const struct {
	int abi;
	struct ruleset adds;
} history[] = {
	{ 1, { .fs = FS_FIRST } },        { 2, { .fs = FS_REFER } },
	{ 3, { .fs = FS_TRUNCATE } },     { 4, { .net = NET_TCP } },
	{ 5, { .fs = FS_IOCTL_DEV } },    { 6, { .scoped = SCOPE_SOCKETS_AND_SIGNALS } },
	{ 9, { .fs = FS_RESOLVE_UNIX } }, { 10, { .net = NET_UDP } },
};

static const uint64_t granted[] = {
	[GRANT_LIST] = FS_LIST,
	[GRANT_READ] = FS_LIST | FS_READ | FS_EXECUTE,
	[GRANT_WRITE] = (FS_FIRST & ~FS_MAKE_DEVICE) | FS_REFER | FS_TRUNCATE,
	[GRANT_DEVICE] = FS_LIST | FS_READ | FS_WRITE | FS_IOCTL_DEV,
	[GRANT_SOCKET] = FS_RESOLVE_UNIX,
	[GRANT_MOVE] = FS_REFER,
};

int
landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	return abi < 0 ? 0 : (int)abi;
}

static bool
open_rules(struct landlock *rules, int abi, struct ruleset wanted, struct error *err)
{
	struct ruleset set = { 0 };

	for (size_t i = 0; i < COUNT(history) && history[i].abi <= abi; i++) {
		set.fs |= history[i].adds.fs & wanted.fs;
		set.net |= history[i].adds.net & wanted.net;
		set.scoped |= history[i].adds.scoped & wanted.scoped;
	}
	*rules = (struct landlock){ .handled = set.fs, .shared = !wanted.scoped };
	rules->fd = (int)syscall(SYS_landlock_create_ruleset, &set, sizeof(set), 0);
	return rules->fd >= 0 || error_sys(err, "cannot make a Landlock ruleset");
}

bool
landlock_open(struct landlock *rules, int abi, bool loopback, bool shared, struct error *err)
{
	/* Rules name ports, not addresses, so they cannot let loopback alone through. */
	return open_rules(rules, abi, (struct ruleset){ ALL, loopback ? 0 : ALL, shared ? 0 : ALL },
	                  err);
}

bool
landlock_open_offline(struct landlock *rules, int abi, struct error *err)
{
	return open_rules(rules, abi, (struct ruleset){ ALL, NET_TCP, ALL }, err);
}

bool
landlock_open_execution(struct landlock *rules, int abi, struct error *err)
{
	return open_rules(rules, abi, (struct ruleset){ FS_EXECUTE | FS_REFER, 0, ALL }, err);
}

bool
landlock_grant_port(const struct landlock *rules, uint16_t port)
{
	const uint64_t rule[] = { NET_CONNECT_TCP, port };

	return syscall(SYS_landlock_add_rule, rules->fd, RULE_NET_PORT, rule, 0) == 0;
}

static bool
add_rule(const struct landlock *rules, int fd, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = { rights & rules->handled, fd };
	struct stat info;

	if (fstat(fd, &info) < 0)
		return false;
	if (!S_ISDIR(info.st_mode))
		rule.allowed_access &= FS_OF_FILES;
	return rule.allowed_access == 0 ||
	       syscall(SYS_landlock_add_rule, rules->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool
landlock_grant(const struct landlock *rules, int fd, enum grant grant)
{
	bool sockets = rules->shared && grant == GRANT_WRITE;

	return add_rule(rules, fd, granted[grant] | (sockets ? FS_RESOLVE_UNIX : 0));
}

void
landlock_grant_stream(const struct landlock *rules, int fd)
{
	int flags = fcntl(fd, F_GETFL);
	int mode = flags & O_ACCMODE;
	uint64_t rights = (mode != O_WRONLY ? FS_READ : 0) | (mode != O_RDONLY ? FS_WRITE : 0);

	/* Opened again, a log that was given for appending could be overwritten. */
	if (flags < 0 || (flags & O_PATH) || ((flags & O_APPEND) && !isatty(fd)))
		return;
	/* This fails for pipes and sockets, which Landlock does not restrict. */
	(void)add_rule(rules, fd, rights);
}

bool
landlock_enforce(const struct landlock *rules, struct error *err)
{
	return syscall(SYS_landlock_restrict_self, rules->fd, 0) == 0 ||
	       error_sys(err, "cannot enforce Landlock");
}
