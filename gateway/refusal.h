/* A refusal as its client gets it, in the gateway's own format. */
#pragma once

#include "policies/decide.h"

/* Why a call is not carried out, for its client. Optional members are NULL. */
struct refusal {
	const char *reason;
	const char *message;
	const char *scope;
	const char *approval;
	const char *code;     /* OpenClaw's own details.code */
	struct slice details; /* further members of those details */
	bool final;           /* it may have run, so it is not retryable whatever its reason */
	int64_t retry_ms;     /* 0: soon */
	bool to_node; /* a node repeats a call that is FORBIDDEN, but none that is invalid */
};

struct refusal refusal_of(const struct verdict *verdict);
struct refusal refusal_of_error(const struct error *err);
/* Appends an error object in the gateway's format. */
void refusal_format(struct buf *out, const struct refusal *refusal);
int refusal_http_status(const struct refusal *refusal);
