/*
 * One HTTP/1 message on its way through. http-parser finds where it ends, and its head and chunks
 * are written anew, so that the next reader cannot find another end.
 */
#pragma once

#include <http_parser.h>

#include "base/mask.h"

#define MAX_HEAD 65536

struct transit {
	http_parser parser;
	bool bodyless; /* whatever its headers say */
	bool chunked;
	bool complete;
	struct buf out;        /* to be written */
	struct masker secrets; /* to be starred out */
	struct mask_stream body;
};

void transit_free(struct transit *transit);

/* Starts on a whole head. Returns what is wrong with it, as static text, or NULL. */
const char *transit_begin(struct transit *transit, enum http_parser_type type, struct slice head);
/* Moves body from in to out. An empty in is the end of the connection. False if it is malformed. */
MUST_USE bool transit_feed(struct transit *transit, struct buf *in);
/* Whether its end shows without the connection's. */
bool transit_is_framed(const struct transit *transit);

/* Adds head's headers to out, but for those of one hop or in except, which ends with NULL. */
void transit_copy_headers(struct transit *transit, struct slice head, const char *const *except);
