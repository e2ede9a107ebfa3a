/*
 * One HTTP/1 message on its way through. http-parser finds where it ends, and its head and chunks
 * are written anew, so that the next reader cannot find another end.
 */
#pragma once

#include <http_parser.h>

#include "base/mask.h"

#define MAX_HEAD 65536

struct http_message {
	http_parser parser;
	bool bodyless; /* whatever its headers say */
	bool chunked;
	bool complete;
	struct buf out;        /* to be written */
	struct masker secrets; /* to be starred out */
	struct mask_stream body;
};

void http_message_free(struct http_message *message);

/* Starts on a whole head. Returns what is wrong with it, as static text, or NULL. */
const char *http_message_begin(struct http_message *message, enum http_parser_type type,
                               struct slice head);
/* Moves body from in to out. An empty in is the end of the connection. False if it is malformed. */
MUST_USE bool http_message_feed(struct http_message *message, struct buf *in);
/* Whether its end shows without the connection's. */
bool http_message_is_framed(const struct http_message *message);

/* Adds head's headers to out, but for those of one hop or in except, which ends with NULL. */
void http_message_copy_headers(struct http_message *message, struct slice head,
                               const char *const *except);
