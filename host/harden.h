/* Changing OpenClaw's config so that its tools run in the jail, and changing it back. */
#pragma once

#include "config/openclaw.h"
#include "host/harden/keys.h"
#include "host/harden/settings.h"

/* Beside the config: the file as it would be without hardening, and as hardening left it. */
#define HARDEN_BACKUP ".before-gatelatch"
#define HARDEN_RESULT ".after-gatelatch"

/* Zero it first. It borrows oc, and owns the rest. */
struct harden_plan {
	const struct openclaw *oc;
	bool undo;
	bool again;        /* it was hardened before */
	bool outdated;     /* text is an earlier release's hardening, which is still to be redone */
	bool redoes;       /* it takes the place of such a hardening */
	json_t *moves;     /* from keys_plan, or NULL; set it before harden_plan */
	struct buf text;   /* the config to be */
	struct buf backup; /* the config without any hardening */
	struct buf diff;   /* from now to text, without secrets; empty if nothing changes */
	json_t *losses;    /* see settings.h */
	json_t *blockers;  /* if there are any, the rest is empty */
};

/* For the release of that name. */
MUST_USE bool harden_plan(struct harden_plan *plan, const struct openclaw *oc, const char *name,
                          const struct plugin_paths *paths, struct error *err);
/* Keeps whatever else has been edited since. */
MUST_USE bool harden_plan_undo(struct harden_plan *plan, const struct openclaw *oc,
                               struct error *err);
/* Takes back one plan that was applied. oc is the config as it is now. */
MUST_USE bool harden_plan_back(struct harden_plan *plan, const struct openclaw *oc,
                               const struct harden_plan *applied, struct error *err);

/* Whether this user may change the config, and act as its owner. */
MUST_USE bool harden_may_write(const struct openclaw *oc, struct error *err);
/* Has OpenClaw's program check the config to be. */
MUST_USE bool harden_validate(const struct harden_plan *plan, const char *program,
                              struct error *err);
/* Refused if the file has changed since it was read. */
MUST_USE bool harden_apply(const struct harden_plan *plan, struct error *err);
void harden_plan_free(struct harden_plan *plan);
