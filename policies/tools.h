/* The policy's `tools` section: what the agent's own tool calls may do. It is pure. */
#pragma once

#include "base/bucket.h"
#include "base/json.h"
#include "base/yaml.h"
#include "policies/verdict.h"

/* On whose word a turn runs. Zeroed, it is the least trusted. */
enum turn_kind {
	TURN_STRANGER,
	TURN_SCHEDULED,
	TURN_OWNER,
};

/* "stranger", "scheduled", "owner", NULL. */
extern const char *const turn_kind_names[];

/* All borrowed. */
struct tool_call {
	const char *tool;
	const char *agent;
	const char *session; /* or NULL */
	enum turn_kind turn;
	const json_t *params;
	/* The plugin's reading of the `url` and `path` params, which is OpenClaw's; or NULL. */
	const char *host;
	const char *path;
	const char *untrusted; /* the source of such text that its session has read; or NULL */
	bool new_recipient;    /* it is a message to someone whom the agent has not written to */
};

struct tool_rule {
	char name[96]; /* "tools.NAME" */
	enum decision decision;
	const char *message;      /* for the model when it denies, or NULL */
	struct rate rate;         /* for each agent */
	const struct node *match; /* the rule as written; NULL for the default */
};

struct tool_rules {
	struct tool_rule *rules;
	size_t count;
	struct tool_rule fallback;
	int64_t wait; /* how long a held call keeps its turn waiting */
	bool reminders;
	const struct node *untrusted; /* patterns of the tools that bring in others' text */
};

/* Adds one layer's section, which may be NULL. The first makes *tools. */
MUST_USE bool tools_read(struct tool_rules **tools, const struct node *section, struct error *err);
void tools_free(struct tool_rules *tools);

/* The first rule that matches, borrowed from the policy. Never NULL. */
const struct tool_rule *tools_decide(const struct tool_rules *tools, const struct tool_call *call);

/* Whether its result is text that someone else may have written. */
bool tools_bring_untrusted(const struct tool_rules *tools, const struct tool_call *call);

/* Whether call->params, a job for cron.add, is a reminder that need not wait for approval. */
bool tools_pass_reminder(const struct tool_rules *tools, const struct tool_call *call);
