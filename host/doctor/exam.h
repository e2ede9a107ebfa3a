/* One run of the doctor, as its checks see it. */
#pragma once

#include "config/openclaw.h"
#include "host/site.h"

enum severity {
	WARNING,
	SERIOUS,
};

struct exam {
	const struct site *site;
	const struct openclaw *oc; /* NULL if it could not be read */
	const json_t *facts;       /* what doctor.facts gave; NULL without a daemon */
	json_t *findings;
};

/* id is a lasting name for the kind of finding. The format describes this one. */
void exam_find(struct exam *exam, enum severity severity, const char *id, const char *fix,
               const char *format, ...) PRINTF(5, 6);

static inline bool
exam_is_jailed(const struct exam *exam)
{
	return json_is_true(json_object_get(exam->facts, "gatewayJailed"));
}

/* Each needs oc. */
void check_access(struct exam *exam);
void check_tools(struct exam *exam);
void check_repositories(struct exam *exam);

void check_listener(struct exam *exam);
void check_modes(struct exam *exam);
void check_kernel(struct exam *exam);

/* Appends an array's strings, with commas; a long list ends in a count. */
void list_names(struct buf *out, const json_t *names);
