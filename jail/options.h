/* gatelatch-jail's command line. */
#pragma once

#include "jail/jail.h"

enum verb {
	VERB_RUN = 1 << 0,
	VERB_HOLD = 1 << 1,
	VERB_PROBE = 1 << 2,
};

/* Start it zeroed. Text is borrowed from argv. */
struct options {
	enum verb verb;
	struct jail_request request; /* all but its policy */
	const char *policy;
	const char *policy_json;
	const char *policy_env;
	const char *policy_overlay; /* a file with such a text, which is followed */
	const char *probes;
	bool json;
	bool files;
	bool follow;
	bool verbose;
	bool help;
	char **operands;
};

/* argv[0] is the verb's name. */
MUST_USE bool options_parse(struct options *options, char **argv, struct error *err);
void options_free(struct options *options);
/* Appends the help for options->verb's flags. */
void options_help(const struct options *options, struct buf *out);

/* The policy that the flags name, as it is now, which the caller frees. */
MUST_USE struct jail_policy *options_policy(struct options *options, struct error *err);
