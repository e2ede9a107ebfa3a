/* A client of the relay, and its calls, as this folder sees them. */
#pragma once

#include "approvals/approvals.h"
#include "config/config.h"
#include "gateway/call.h"
#include "gateway/relay.h"
#include "gateway/upstream/link.h"
#include "policies/filter.h"

/* The prefix of the id under which a followed call is sent to the gateway. */
#define FOLLOWED_PREFIX "gatelatch:"
#define EXPIRED_MESSAGE "the token has expired; connect again with a new one"
#define NONCE_SIZE 65
#define NODE_COMMAND_EVENT "node.invoke.request"

TAILQ_HEAD(clients, client);

struct relay {
	struct gate *gate;
	struct clients known;   /* the oldest first */
	struct clients refused; /* that failed to authenticate, until the end of this turn */
	size_t known_count, max_known;
	LIST_HEAD(, share) shares;
	LIST_HEAD(, known_node) nodes;
	int64_t started;
	size_t early_links; /* see arrival.c */
	struct buf scratch; /* lent to each read and event, so that none allocates */
};

enum client_stage {
	CLIENT_GREETING,   /* its connect is being read */
	CLIENT_CONNECTING, /* its link is on the way */
	CLIENT_OPEN,
	CLIENT_ENDING, /* it or its link has gone, and its last calls may still end */
};

struct client {
	struct relay *relay;
	struct gate *gate;
	enum client_stage stage;
	struct ws *ws;     /* NULL once it has left */
	struct link *link; /* NULL once that has ended */
	struct timer timer;
	TAILQ_ENTRY(client) in_relay;

	char id[13];
	char nonce[NONCE_SIZE];
	char *peer;
	struct token *token;
	struct share *share;     /* of the token's subject */
	struct buf who;          /* the members that each of its records starts with */
	struct buf connect_id;   /* as it was written */
	struct buf device_token; /* what a device is to keep, until hello-ok hands it over */
	unsigned native;         /* of its link */
	bool is_ui;              /* the Control UI, which waits for a held call without a limit */
	bool enrolled;           /* it proved a device's key, rather than show a token */
	bool wants_tool_events;
	bool is_node;
	bool owns_token; /* it was minted for this connection, and nobody was given its text */
	int64_t seq;     /* of the last event that it was sent */
	int64_t calls_made;
	int close_code; /* while it is ending */
	char *close_reason;

	struct registration *registration;  /* while the gateway is pairing this node */
	LIST_HEAD(, node_command) commands; /* on their way to this node */

	TAILQ_HEAD(, followed) calls; /* the oldest first */
	size_t call_count;
	size_t busy_count, busy_bytes; /* of the calls that cost a copy or a connection */
};

/* A client's request. Its members are JSON as written, except for the method. */
struct inbound {
	struct slice frame, id, method, params;
	bool unwrapped; /* the last two are from node_event_unwrap */
};

/* client.c */
/*
 * Takes stream, and the link that brought nonce, if one did. first is the message with which the
 * client answered the challenge.
 */
void client_open(struct relay *relay, struct stream *stream, const char *peer, const char *nonce,
                 struct link *link, struct slice first);
/* At once, so not from within one of its callbacks. */
void client_free(void *ctx);
struct viewer client_viewer(const struct client *client);
void client_send(struct client *client, const struct slice *parts, size_t count);
void client_answer(struct client *client, struct slice id, bool ok, struct slice body);
void client_refuse(struct client *client, struct slice id, const struct refusal *refusal);
/* Whether it has left too much unread. */
bool client_slow(const struct client *client);
/* Stops or resumes reading each side, by what the other has yet to take. */
void client_throttle(struct client *client);
/* Records the fault, answers id if there is one, and ends the client. */
void client_expel(struct client *client, struct slice id, int code, const struct refusal *refusal);
/* Closes it once its calls have had a moment to end. It is freed later, never in this call. */
void client_end(struct client *client, int code, const char *reason);
/* For a client that is ending: one of its calls has ended. */
void client_check_end(struct client *client);
/* Takes token. A later one must have the same subject. */
void client_known(struct client *client, struct token *token);
extern const struct link_handler client_link_handler;

/* handshake.c */
/* Makes a nonce if that is empty, and appends the event that offers it. */
void handshake_challenge(char nonce[NONCE_SIZE], struct buf *frame);
void handshake_connect(struct client *client, const struct inbound *in);
void handshake_hello(struct client *client, struct slice hello);

/* share.c: what all the clients of one subject may take. */
void shares_join(struct client *client);
void shares_leave(struct client *client);
/* Whether this client, which has joined, is one too many. */
bool share_crowded(const struct client *client);

/* overtime.c: whether a client whose token has just expired stays, to hear of a held call. */
bool overtime_begin(struct client *client);
/* Answers a call that it makes without a live token. */
void overtime_refuse(struct client *client, struct slice id);

/* first_turn.c: a sessions.create whose message is sent apart. */
bool first_turn_applies(const struct call *call);
/* Each appends the params of one of the two calls. */
void first_turn_create(struct buf *out, struct slice params);
void first_turn_send(struct buf *out, struct slice params, struct slice created);
/* The one answer to both, where sent is the payload or the error of the second. */
void first_turn_answer(struct buf *out, struct slice created, bool ok, struct slice sent);

/* node_connect.c */
/* The token of a node that may go on, with a hold. Any other has been answered and ended. */
MUST_USE struct token *node_sign_in(struct client *client, const struct inbound *in);
void node_open_link(struct client *client, struct slice params);
/* Answers its connect so that it comes again, for a new nonce of the gateway's. */
void node_send_back(struct client *client, struct slice id);
bool node_is_command(struct slice name);

/* node_pairing.c */
/* Notes where a node comes from, unless its signed connect may be a replay. */
MUST_USE bool node_arrive(struct relay *relay, struct token *grant, int64_t signed_at,
                          const char *peer, struct error *err);
/*
 * Whether the node is paired. What it offers beyond its pairing is held for approval, and
 * *approval (borrowed) becomes that request's id once there is one.
 */
MUST_USE bool node_pair(struct relay *relay, struct token *grant, const json_t *offer,
                        const char *peer, const char **approval, struct error *err);
/* A new array of the offered commands that are approved, or of the others. */
MUST_USE json_t *node_commands(const struct token *grant, const json_t *offered, bool approved);
struct digest_text node_id(const struct token *grant);
/* Whether a paired node last came from that peer's address. */
bool nodes_come_from(const struct relay *relay, const char *peer);
/* NULL forgets them all. */
void nodes_forget(struct relay *relay, const struct token *grant);

/* node_register.c: the first leads to handshake_hello, and the second to node_send_back. */
void node_register_commands(struct client *client, struct slice hello);
void node_register_key(struct client *client);
void node_register_abandon(struct client *client);

/* node_event.c */
/* Rewrites the method and params of a node.event. They then lie in its frame, or in room. */
MUST_USE bool node_event_unwrap(struct inbound *in, struct buf *room, struct error *err);
/* For a request that was unwrapped: appends the params of its node.event. */
bool node_event_wrap(const struct request *request, struct buf *params);

/* node_command.c */
void node_command_start(struct client *client, struct slice payload);
void node_commands_release(struct client *client);

/* inbound.c */
void inbound_message(struct client *client, struct slice frame);

/* outbound.c */
void outbound_message(struct client *client, const struct envelope *envelope);
/* Filters an event. One that is not numbered stays outside the client's sequence. */
void outbound_event(struct client *client, struct slice name, struct slice payload,
                    struct slice state_version, bool numbered);

/* followed.c: each call that is more than a plain read. */
void followed_start(struct client *client, const struct inbound *in, struct verdict *verdict);
void followed_answered(struct client *client, const struct envelope *envelope);
/* Whether any call has yet to reach its outcome, held ones aside. */
bool followed_in_flight(const struct client *client);
bool followed_held(const struct client *client);
/* The client's link has ended. */
void followed_lose_link(struct client *client);
/* Answers or ends every call, and parts them from the client. */
void followed_release(struct client *client);
