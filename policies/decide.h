/*
 * The decision. It is pure: a policy, a request and facts give a verdict, and nothing else is
 * read or changed. An allowed read allocates nothing.
 */
#pragma once

#include "base/caller.h"
#include "policies/policy.h"

#define REASON_MISSING_SCOPE "missing_scope"
#define REASON_DENIED "denied_by_policy"
#define REASON_NO_UPSTREAM "upstream_unavailable"

#define AGENT_ID_SIZE 65
#define FACTS_MAX 4
#define SECRETS_SIZE 128
#define TICKET_NAME_SIZE 32

/* All borrowed. */
struct request {
	const char *subject;
	const struct scopes *scopes;
	struct slice method; /* decoded */
	struct slice params; /* JSON that has passed scan_check, or absent */
};

/* The gateway's answer to a call that a verdict wanted. */
struct fact {
	char *question;
	enum answer_status status;
	struct buf body;
};

/* What a request does not say. Zero it, set what is known, and end with facts_free. */
struct facts {
	const char *default_agent; /* borrowed; NULL if not known */
	bool hardened;
	bool plugin_active;
	bool lockdown;
	bool turns_need_jail; /* so none starts unless hardened */
	struct fact fetched[FACTS_MAX];
	size_t count;
};

/* Holds no pointer into the policy or the request. Text that does not apply is empty. */
struct verdict {
	enum decision decision;
	const char *reason; /* static; one of the REASON_ words for a denial, else NULL */
	unsigned native;    /* what the gateway asks of the connection that carries the call */
	bool change;        /* not a read: it waits for its record, and a lockdown refuses it */
	bool stops;         /* a change that only stops things, so a lockdown lets it through */
	bool filter;        /* its answer must pass through filter_answer */
	bool sessionless;   /* a route that is to be asked with route_drop_session's query */
	/*
	 * An owner's turn. native is NATIVE_ADMIN and params are rewritten. Its `agent` events of
	 * the stream `tool` reach only the connection that sent it.
	 */
	bool owner_turn;

	/*
	 * Denied for lack of a fact. Call the gateway with send_method, send_params and native,
	 * give any answer to facts_add, and decide again. At most FACTS_MAX are wanted.
	 */
	bool wants_fact;

	/* Otherwise, when send_method is set, send these two in place of the client's. */
	char send_method[64];
	struct buf send_params;
	/* When not empty: once that call succeeds, the client gets this payload as its answer. */
	struct buf reply;
	/* When not empty: and then this payload, as a `chat` event. */
	struct buf reply_event;

	char rule[96];                    /* what decided: "effects.persona", "rules.NAME" */
	char effect[32];                  /* the effect that decided */
	char effects[320];                /* all of the call's effects, separated by spaces */
	char scope[SCOPE_MAX_LEN + 1];    /* the narrowest scope for `effect`, or the missing one */
	struct buf also;                  /* further scopes that it needs, separated by spaces */
	char agent[AGENT_ID_SIZE];        /* as the gateway will read it */
	char resource[SCOPE_MAX_LEN + 1]; /* "main/SOUL.md", a config path, a job's id, a session */
	char secrets[SECRETS_SIZE];       /* dotted paths in params, separated by spaces */
	char ticket[TICKET_NAME_SIZE];    /* the name of a ticket to wrap, in its answer or query */
	char message[512];                /* for the client, when denied: the cause and the cure */
	int64_t retry_ms;                 /* for a call over its rate */
};

#define autoverdict CLEANUP(verdict_free)

/* Whether a call does nothing but stop something, such as a turn or a job. */
bool policy_only_stops(const struct policy *policy, struct slice method, struct slice params);

/* Overwrites *verdict, which need not be initialised. End it with verdict_free. */
void policy_decide(const struct policy *policy, const struct request *request,
                   const struct facts *facts, struct verdict *verdict);

void verdict_free(struct verdict *verdict);
void verdict_copy(struct verdict *to, const struct verdict *from);
bool verdict_has_effect(const struct verdict *verdict, const char *effect);
/* A record's members: decision, reason, rule, scope, also, effect, agent and resource. */
void verdict_emit(struct buf *out, const struct verdict *verdict);

/* Copies the answer to what `wanting` asked for. */
void facts_add(struct facts *facts, const struct verdict *wanting, const struct answer *answer);
void facts_free(struct facts *facts);

/* One effect of one call. Borrowed; what does not apply is absent. */
struct deed {
	struct slice subject;
	struct slice method;
	struct slice effect;
	struct slice agent;
	struct slice resource;
};

/*
 * The step of policy_decide that follows the scopes, for what has no token, such as an agent's own
 * edit: the first rule that matches, else the effect's entry, else deny. *rule is borrowed.
 */
enum decision policy_rule(const struct policy *policy, const struct deed *deed, const char **rule);
