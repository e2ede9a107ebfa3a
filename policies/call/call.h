/*
 * A call, read as the gateway will read it: its effects, and on what. policy_decide judges that.
 * A function here that returns false has put a denial in the verdict.
 */
#pragma once

#include "policies/params.h"
#include "policies/policy.h"
#include "policies/request.h"

struct call {
	const struct policy *policy;
	const struct request *request;
	const struct facts *facts;
	const struct group *group;
	struct verdict *verdict;
	bool http;

	const struct effect *effects[EFFECTS_MAX];
	size_t effect_count;
	unsigned native;
	bool turn;
	bool later_turn;
	bool filtered; /* a list that a token for some agents may have, less the others' entries */

	/* Unless any_agent, verdict->agent is the only one that the call can touch. */
	bool any_agent;
	char agent_file[SCOPE_MAX_LEN + 1]; /* "main/SOUL.md", or empty */
	struct buf paths;                   /* in the config, each followed by a space */

	const struct group *command; /* the one that the message starts with */
	const char *use;             /* the method to call in place of a command */
	bool resets;                 /* a bare /new or /reset */
	char reset_reason[sizeof("reset")];
	bool as_owner;
	bool mutes; /* its speech is the agent's, which this token may not write */
};

/* One effect on one resource, which is absent where it could be any. */
struct need {
	const struct effect *effect;
	struct slice agent;
	struct slice resource;
};

/* Zero it, and step it with call_next. */
struct need_cursor {
	size_t effect;
	size_t offset;
};

MUST_USE bool call_read(struct call *call);
bool call_next(const struct call *call, struct need_cursor *cursor, struct need *need);
/* Puts in the verdict what is to be sent, where that is not what the client sent. */
void call_rewrite(const struct call *call);

/* The steps of call_read. */

void call_add(struct call *call, const struct effect *effect);
void call_add_all(struct call *call, const struct effect_list *effects);
/* Always false. Shows value, which is the client's, between the two texts. */
bool call_malformed(struct call *call, const char *before, struct slice value, const char *after);

/* Whether the token holds the method's scope for anything. Without, nothing is fetched for it. */
bool call_plausible(const struct call *call);
/* The payload of the gateway's answer to a read. False until that is among the facts. */
MUST_USE bool call_fetch(struct call *call, const char *method, struct slice params,
                         struct slice *payload);
/* The same for config.get, if that shows the config. */
MUST_USE bool call_fetch_snapshot(struct call *call, struct slice *payload);
/* What the gateway's config has at a dotted path, which may be absent. NULL is its root. */
MUST_USE bool call_fetch_config(struct call *call, const char *setting, struct slice *value);
/*
 * Sets *holds to whether the gateway's config has that value at that dotted path, alone or in a
 * list. A * stands for any one key or item.
 */
MUST_USE bool call_fetch_setting(struct call *call, const char *setting, const char *wanted,
                                 bool *holds);

MUST_USE bool call_read_target(struct call *call);
MUST_USE bool call_read_cases(struct call *call, const struct shape *shape, struct slice root);
MUST_USE bool call_read_config(struct call *call);
MUST_USE bool call_read_message(struct call *call);
MUST_USE bool call_read_new_sessions(struct call *call);
void call_read_speech(struct call *call);
