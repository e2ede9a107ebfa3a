/* The members of a record that can be searched for. */
#pragma once

#include "base/buf.h"

/* As clock_format writes it. Times in this form sort as text. */
#define TIME_LEN 24
/* The event of the `store` record that is committed with each archive. */
#define EVENT_ARCHIVED "archived"

/* The numbers are part of the stored index. */
enum field {
	FIELD_KIND,
	FIELD_SUBJECT,
	FIELD_TOKEN,
	FIELD_PARENT,
	FIELD_METHOD,
	FIELD_DECISION,
	FIELD_EFFECT,
	FIELD_AGENT,
	FIELD_RESOURCE,
	FIELD_APPROVAL,
	FIELD_PEER,
	FIELD_RUN,
	FIELD_USER,
	FIELD_APPROVER,
	FIELD_EVENT,
	FIELD_COUNT,
};

const char *field_name(enum field field);

/* Slices of a record's line. A member that is missing, or is no string, is absent. */
struct record {
	struct slice time;
	struct slice fields[FIELD_COUNT]; /* as JSON, with their quotes */
};

/* Stays in bounds whatever line holds. */
void record_read(struct slice line, struct record *record);

/* How much a record should worry whoever watches the log. */
enum concern {
	CONCERN_NONE,
	CONCERN_HELD,
	CONCERN_TROUBLE, /* a denial, drift, or something about the store itself */
};

enum concern record_concern(const struct record *record);

/* A peer without its port. */
struct slice peer_host(struct slice peer);
