/* What the decision says of one call. */
#pragma once

#include "base/buf.h"
#include "scopes/scope.h"

#define REASON_MISSING_SCOPE "missing_scope"
#define REASON_DENIED "denied_by_policy"
#define REASON_NO_UPSTREAM "upstream_unavailable"

#define AGENT_ID_SIZE 65
#define SECRETS_SIZE 128
#define TICKET_NAME_SIZE 32

/* From the strictest, so that zeroed means no. */
enum decision {
	DECISION_DENY,
	DECISION_HOLD,
	DECISION_ALLOW,
};

/* "deny", "hold", "allow", NULL. */
extern const char *const decision_names[];

/* A browser imports a plugin's part of the Control UI with no Authorization header. */
enum cookie_use {
	COOKIE_NONE,
	COOKIE_GIVEN, /* the route's answer sets a cookie that stands for the token */
	COOKIE_TAKEN, /* that cookie will do for the route */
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
	enum cookie_use cookie;
	uint16_t port; /* of a webhook's own listener, or 0 */
	/*
	 * An owner's turn. native is NATIVE_ADMIN and params are rewritten. Its `agent` events of
	 * the stream `tool` reach only the connection that sent it.
	 */
	bool owner_turn;
	/* A sessions.create whose message is the owner's if it is sent apart, as chat.send. */
	bool first_turn;

	/*
	 * Denied for lack of a fact. Call the gateway with send_method, send_params and native,
	 * give any answer to facts_add, and decide again. At most FACTS_MAX are wanted.
	 */
	bool wants_fact;

	/* Otherwise, when send_method is set, send these two in place of the client's. */
	char send_method[64];
	struct buf send_params;
	/* When not empty: the client's answer once that call succeeds, or at once without one. */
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

void verdict_free(struct verdict *verdict);
void verdict_copy(struct verdict *to, const struct verdict *from);
bool verdict_has_effect(const struct verdict *verdict, const char *effect);
/* The same for a copy of its effects. */
bool effects_name(const char *effects, const char *effect);
/* A record's members: decision, reason, rule, scope, also, effect, agent and resource. */
void verdict_emit(struct buf *out, const struct verdict *verdict);

/* Always false. */
bool verdict_deny(struct verdict *verdict, const char *reason, const char *rule, const char *format,
                  ...) PRINTF(4, 5);
/* Copies as much of text as fits, without splitting a character. */
void verdict_text(char *out, size_t size, struct slice text);
#define VERDICT_SET(member, text) verdict_text((member), sizeof(member), (text))
