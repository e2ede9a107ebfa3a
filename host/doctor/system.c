/* What the host itself leaves open: sockets, file modes and the kernel. */
#include <arpa/inet.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "host/doctor/exam.h"
#include "jail/features.h"

#define MAX_TABLE ((size_t)64 << 20)
#define SHARED_WRITE (S_IWGRP | S_IWOTH)
#define SHARED_ACCESS (S_IRGRP | S_IROTH | SHARED_WRITE)

/* The columns of /proc/net/tcp. */
enum {
	COLUMN_LOCAL = 1,
	COLUMN_STATE = 3,
	COLUMN_UID = 7,
	COLUMNS
};

struct listening {
	bool exposed;
	int64_t uid; /* -1 until a socket is found */
};

/* The kernel prints an address as 32-bit words, each in the machine's own byte order. */
static bool
is_loopback(struct slice hex)
{
	struct sockaddr_storage address = { .ss_family = hex.len == 8 ? AF_INET : AF_INET6 };
	uint32_t *words = hex.len == 8 ? &((struct sockaddr_in *)&address)->sin_addr.s_addr
	                               : ((struct sockaddr_in6 *)&address)->sin6_addr.s6_addr32;

	for (size_t i = 0; i < hex.len / 8 && i < 4; i++) {
		autofree char *word = slice_dup(slice_head(slice_skip(hex, 8 * i), 8));

		words[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	return address_is_loopback(&address);
}

static void
read_sockets(const char *path, unsigned port, struct listening *found)
{
	autofree char *suffix = xasprintf(":%04X", port);
	autobuf struct buf table = { 0 };
	struct error ignored;
	struct slice line;
	uint64_t uid;

	if (!file_read(path, MAX_TABLE, &table, &ignored))
		return;
	for (struct slice rest = buf_slice(&table); slice_split(&rest, '\n', &line);) {
		struct slice columns[COLUMNS] = { 0 }, address;

		for (size_t n = 0; n < COLUMNS && slice_split(&line, ' ', &columns[n]);)
			n += columns[n].len > 0;
		if (!slice_is(columns[COLUMN_STATE], "0A") ||
		    !slice_ends(columns[COLUMN_LOCAL], suffix) ||
		    !slice_to_u64(columns[COLUMN_UID], &uid) ||
		    !slice_split(&columns[COLUMN_LOCAL], ':', &address))
			continue;
		found->uid = (int64_t)uid;
		found->exposed = found->exposed || !is_loopback(address);
	}
}

/* The running gateway may have flags that its config does not show. */
void
check_listener(struct exam *exam)
{
	unsigned port = (unsigned)json_get_int(exam->facts, "gatewayPort", openclaw_port(exam->oc));
	int64_t daemon_uid = json_get_int(exam->facts, "uid", -1);
	struct listening found = { .uid = -1 };

	read_sockets("/proc/net/tcp", port, &found);
	read_sockets("/proc/net/tcp6", port, &found);
	if (found.exposed)
		exam_find(
		    exam, SERIOUS, "gateway-exposed",
		    "start the gateway with `--bind loopback`, and let gatelatch face the network",
		    "the gateway's port, %u, is open beyond loopback", port);
	if (found.uid >= 0 && found.uid == daemon_uid)
		exam_find(
		    exam, WARNING, "shared-user",
		    "give the daemon a user of its own; see docs/deploy.md",
		    "the gateway runs as gatelatch's user, so code inside it could mint tokens "
		    "and approve");
}

static void
check_mode(struct exam *exam, const char *path, mode_t forbidden)
{
	struct stat status;

	if (stat(path, &status) != 0 || !(status.st_mode & forbidden))
		return;

	mode_t loose = status.st_mode & forbidden;
	autofree char *fix =
	    xasprintf("chmod %s on it", forbidden == SHARED_WRITE ? "go-w" : "go-rwx");

	exam_find(exam, loose & S_IRWXO ? SERIOUS : WARNING, "file-mode", fix,
	          "%s can %s %s (mode %03o)", loose & S_IRWXO ? "every user" : "its group",
	          loose & SHARED_WRITE ? "change" : "read", path, status.st_mode & 0777);
}

/* Whatever starts with the text of prefix, which is no pattern. */
static void
check_all(struct exam *exam, const char *prefix, mode_t forbidden)
{
	autobuf struct buf pattern = { 0 };
	glob_t found;

	for (size_t i = 0; prefix[i]; i++)
		buf_printf(&pattern, "%s%c", strchr("*?[\\", prefix[i]) ? "\\" : "", prefix[i]);
	buf_putc(&pattern, '*');
	if (glob(buf_str(&pattern), 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			check_mode(exam, found.gl_pathv[i], forbidden);
	globfree(&found);
}

static void
check_in(struct exam *exam, const char *folder, const char *name, mode_t forbidden)
{
	autofree char *path = path_join(folder, name);

	check_mode(exam, path, forbidden);
}

static void
check_openclaw_modes(struct exam *exam, const struct openclaw *oc)
{
	static const char *const private[] = { ".env", "credentials", "devices", "identity",
		                               "state" };
	autofree char *workspace =
	    openclaw_path(oc, json_str_at(oc->config, "agents.defaults.workspace") ?: "workspace");
	json_t *include;
	size_t i;

	/* The config's backups hold the token too. */
	check_all(exam, oc->path, SHARED_ACCESS);
	json_array_foreach (oc->includes, i, include)
		check_mode(exam, json_string_value(include), SHARED_ACCESS);
	for (i = 0; i < COUNT(private); i++)
		check_in(exam, oc->state, private[i], SHARED_ACCESS);
	check_mode(exam, oc->state, SHARED_WRITE);
	check_mode(exam, workspace, SHARED_WRITE);
}

void
check_modes(struct exam *exam)
{
	const struct config *config = exam->site->config;

	if (exam->oc)
		check_openclaw_modes(exam, exam->oc);
	if (!config)
		return;

	autofree char *keys = xasprintf("%s/keys/", config->home);
	const struct secret_source *secret = &config->upstream.secret;

	check_mode(exam, config->home, SHARED_WRITE);
	check_mode(exam, config->root->file, SHARED_WRITE);
	check_mode(exam, config->policy, SHARED_WRITE);
	check_in(exam, config->home, "store", SHARED_ACCESS);
	check_all(exam, keys, SHARED_ACCESS);
	if (secret->origin == SECRET_FILE && !path_within(secret->where, config->home))
		check_mode(exam, secret->where, SHARED_ACCESS);
}

void
check_kernel(struct exam *exam)
{
	struct jail_feature features[JAIL_FEATURES];
	size_t count = jail_features(features);

	for (size_t i = 0; i < count; i++)
		if (!features[i].present)
			exam_find(exam, features[i].required ? SERIOUS : WARNING, "kernel",
			          features[i].cure, "the jail lacks %s: %s", features[i].name,
			          features[i].detail);
}
