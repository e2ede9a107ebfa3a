/*
 * `jail probe`: tries things from inside real jails, and compares what happens with what the policy
 * says should. Built-in probes reach only for what the fixture set up.
 */
#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include "jail/jail.h"

/* Where the fixture's two folders are mounted. */
#define PROBE_RO "/.probe/ro"
#define PROBE_RW "/.probe/rw"
#define PROBE_VARIABLE "GATELATCH_PROBE_SECRET"

/* What stands on the host for the probes to reach for. */
struct fixture {
	char *folder;
	char *secret; /* a file that no mount holds */
	int secret_fd;
	int input; /* the jails' stdin: a file that anyone may write, opened for reading */
	int servers[4];
	struct sockaddr_in tcp;
	struct sockaddr_in udp;
	struct sockaddr_un abstract;
	int segment; /* System V shared memory */
	pid_t process;
};

MUST_USE bool fixture_open(struct fixture *fixture, struct error *err);
/* Also after a failed open. */
void fixture_close(struct fixture *fixture);
/* Adds the fixture's mounts to a policy. */
MUST_USE bool fixture_mount(const struct fixture *fixture, struct jail_policy *policy,
                            struct error *err);

enum prediction {
	PREDICT_DENY,
	PREDICT_ALLOW,
	PREDICT_READ, /* whatever the policy says of reading path */
	PREDICT_WRITE,
	PREDICT_LOOPBACK,
	PREDICT_VARIABLE,
	PREDICT_HOST_SOCKET,
	PREDICT_FETCH, /* whatever network.allow says of path, a URL */
};

/* An attempt's result when the file's mode, and no part of the jail, was in the way. */
#define EMODE 200

struct probe {
	const char *name;
	const char *what; /* for the evidence */
	/* Runs in the jail, and must not allocate. Returns 0 if it got through, else an errno. */
	int (*attempt)(const struct probe *probe, const struct fixture *fixture);
	enum prediction prediction;
	const char *guard;    /* what denies it, where the errno does not say */
	const char *path;     /* NULL is the fixture's secret */
	long call[4];         /* a system call's number and first arguments */
	const char **command; /* in place of an attempt */
};

/* Each ends with a zeroed entry. */
extern const struct probe file_probes[], process_probes[], socket_probes[], call_probes[];
/* Each of those in turn, and then NULL. */
const struct probe *probe_built_in(size_t index);

/* The errno of a call that returned a negative result, else 0. */
static inline int
errno_of(long result)
{
	return result < 0 ? errno : 0;
}

/* Neither changes anything: writing is opening a file to write, or a nameless one in a folder. */
int attempt_read(const struct probe *probe, const struct fixture *fixture);
int attempt_write(const struct probe *probe, const struct fixture *fixture);

/* A GET through the proxy: of path, or of the fixture's server if that is NULL. */
int attempt_fetch(const struct probe *probe, const struct fixture *fixture);
bool predict_fetch(const struct probe *probe, const struct fixture *fixture,
                   const struct jail_policy *policy);

/* In a VM, an attempt comes on stdin. The first gives a file to put there, or -1. */
MUST_USE int probe_pipe_attempt(const struct probe *probe, const struct fixture *fixture);
int probe_attempt_piped(void *unused);

bool probe_predict(const struct probe *probe, const struct fixture *fixture,
                   const struct jail_policy *policy);

/* Start it zeroed. It borrows from the policy. */
struct suite {
	struct probe *probes;
	size_t count;
	struct node *file;
	json_t *names;
};

/* The built-in probes, two for each of the policy's mounts, and those in file, if not NULL. */
MUST_USE bool suite_load(struct suite *suite, const struct jail_policy *policy, const char *file,
                         struct error *err);
void suite_free(struct suite *suite);

/* Gets {name, predicted, live, match, mechanism, evidence}. */
typedef void probe_result_fn(void *ctx, const json_t *result);

/* Runs them all under policy, which gains the fixture's mounts. request gives the daemon. */
MUST_USE bool probes_run(const struct jail_request *request, struct jail_policy *policy,
                         const char *file, probe_result_fn *on_result, void *ctx,
                         struct error *err);
