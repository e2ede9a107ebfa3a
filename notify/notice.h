/* One thing to tell a person, before it takes the format of a webhook. */
#pragma once

#include "base/json.h"

/* All borrowed. It leaves this machine, so it holds a summary and never a value. */
struct notice {
	const char *event; /* such as "drift"; one that config/outputs.c lists */
	const char *title;
	const char *text;
	const char *page; /* what follows "#/" in a link to the console; or NULL */
	bool urgent;
	const json_t *details; /* further members for the generic format; or NULL */
};
