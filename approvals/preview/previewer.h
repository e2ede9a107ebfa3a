/* One kind of preview, and the page (see docs/reference/control-api.md) that it writes on. */
#pragma once

#include "approvals/preview/live_state.h"

#define RUNS_HOST_COMMAND "Runs a command on the host, outside the jail."
#define WARNING_SECRET "secret"
#define WARNING_UNSEEN "unseen_text"
#define WARNING_REPLACES "replaces_job"
/* Ends a warning that quotes only the start of something. */
#define CUT_SHORT " (and more of it below)"

struct store;

struct page {
	struct redactor *redactor;
	const json_t *request; /* who asks, and what the policy made of it */
	const char *about;     /* its effect in words; or NULL */
	json_t *params;        /* redacted; or NULL */
	size_t hidden;         /* how many of their bytes that took out */
	json_t *summary;
	json_t *warnings;
	json_t *sections;
};

struct previewer {
	const char *kind;
	const char *changed; /* why a request of this kind is stale */
	/* Optional: the next read's method, and its params as a new reference; NULL at last. */
	json_t *(*look)(const struct live_state *live, const char **method);
	/* Optional: from the answers, sets before, after, basis and the guard. */
	bool (*read)(struct live_state *live, struct error *err);
	void (*show)(const struct live_state *live, struct page *page);
};

extern const struct previewer call_previewer, config_previewer, file_previewer, job_previewer,
    skill_previewer, pairing_previewer, command_previewer, restore_previewer;

/* A new reference to value, whole but without its secrets; NULL for NULL. */
MUST_USE json_t *page_redact(struct redactor *redactor, const json_t *value, const char *secrets);
/* Appends a string's text, or another value's JSON. */
void page_plain(struct buf *out, const json_t *value);

/* These spell out what cannot be seen, but do not redact. */
void page_summary(struct page *page, const char *format, ...) PRINTF(2, 3);
/* The same warning is given once, and only the first few with one code. */
void page_warn(struct page *page, const char *code, const char *format, ...) PRINTF(3, 4);
void page_diff(struct page *page, const char *title, struct slice diff);
/* Each starts a section, and lends its list to the function after it. */
json_t *page_fields(struct page *page, const char *title);
void page_field(json_t *fields, const char *name, struct slice text);
json_t *page_changes(struct page *page, const char *title);
/* Lends the new row. Either value may be NULL. */
json_t *page_change(json_t *changes, const char *path, const json_t *old, const json_t *now);
/* A field for each leaf of value, named by its path. */
void page_leaves(json_t *fields, const char *name, const json_t *value);

/* warnings.c */
/* Of URLs, unseen characters and secrets that after adds. Both are redacted, and may be NULL. */
void warn_of_text(struct page *page, const json_t *before, const json_t *after);
void warn_of_effects(struct page *page, const json_t *summary);
void warn_of_setting(struct page *page, const char *path, const json_t *old, const json_t *now);

/* recent_calls.c: a new array of what the subject did just before. It may add a warning. */
MUST_USE json_t *recent_calls_read(struct store *store, const json_t *summary, struct page *page);

/* config.c: whether each secret that the basis would replace is known not to have changed since. */
bool config_secrets_unchanged(const struct live_state *live, const json_t *basis,
                              const json_t *revisions);
