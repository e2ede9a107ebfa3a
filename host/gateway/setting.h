/* What stays the same for one `gateway run`. Paths are real. */
#pragma once

#include "host/gateway.h"

struct setting {
	const struct gateway_options *options;
	char *launcher;
	char *inside; /* the program that stands in for the launcher there */
	char *plugin;
	char *plugin_copy; /* OpenClaw refuses root's, which in a jail seems to be nobody's */
	char *survey;      /* a folder for survey.h */
	char *requests;    /* the socket on which it asks; see requests.h */
};
