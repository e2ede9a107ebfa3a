/* One launch, as its three processes share it. Private to jail/. */
#pragma once

#include "jail/channel.h"
#include "jail/egress/egress.h"
#include "jail/identity.h"
#include "jail/jail.h"
#include "jail/limits/limits.h"
#include "jail/limits/meter.h"
#include "jail/record.h"
#include "jail/share.h"
#include "jail/sources.h"
#include "jail/vm.h"

struct launch {
	const struct jail_request *request;
	const struct jail_policy *policy;
	struct jail_policy *followed; /* owned: a later one, whose rules hold; or NULL */
	uint32_t policy_seen;         /* a hash of its text, when it was last read again */
	int64_t idle;                 /* the policy's, as it is now */
	struct identity identity;
	struct sources sources;
	struct limits limits;
	struct meter meter;
	struct share share;
	struct record record;
	struct jail_network network;
	struct vm vm;
	int landlock_abi;
	struct rlimit files; /* the caller's, since mounts need more */

	/* Each process keeps its own end under the same name. */
	int control; /* between the launcher and the keeper */
	int setup;   /* between the launcher and the command, until it execs; in a VM, to its end */

	int input;    /* the command's copy of a file on stdin, or -1 */
	pid_t keeper; /* 0 while a held jail is released */
	bool emptied; /* the keeper has reaped all else, and said so */
	bool lingers; /* the keeper stays, to write for what the command left running */
	int calls;    /* the seccomp listener, or the writer's channel */
	int scratch;  /* the tmpfs, to see whether it filled up */
};

static inline bool
launch_has(const struct launch *launch, enum layer layer)
{
	return !(launch->request->without & layer);
}

static inline bool
launch_makes_network(const struct launch *launch)
{
	return !launch->request->join && !launch->request->host &&
	       launch_has(launch, LAYER_NETWORK);
}

/* By commands that join it, or to listen for new rules. */
static inline bool
launch_is_entered(const struct launch *launch)
{
	return launch->request->hold || launch->request->reload;
}

/* A held jail's meter covers the commands that join it. */
static inline bool
launch_is_metered(const struct launch *launch)
{
	return !launch->request->join &&
	       launch->limits.each[RESOURCE_MEMORY].mechanism == BY_RLIMIT;
}

/* In the launcher: starts the command and watches it to its end, which is put in ended. */
MUST_USE bool launch_watch(struct launch *launch, struct message *ended, struct error *err);

/*
 * An empty held jail gives up its processes and namespaces, and gets new ones when it is next
 * joined. Its name stays, and so does all that the daemon keeps for it, such as approvals and caps.
 */
void launch_release(struct launch *launch);
MUST_USE bool launch_restore(struct launch *launch, struct error *err);

_Noreturn void keeper_main(struct launch *launch);
/*
 * network is the channel on which its network namespace comes, or -1 if it has one already. writer
 * is the channel to the keeper's writer, or -1 if no mount is guarded.
 */
_Noreturn void command_main(struct launch *launch, int network, int writer);
