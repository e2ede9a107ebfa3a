/* The table that describes a command, and what a command gets when it runs. */
#pragma once

#include "base/rpc.h"

struct cli;

/* Every command also takes --home, --json, --yes and --help. */
struct flag {
	const char *name;  /* without its dashes */
	const char *value; /* its value's name in the help; NULL for a switch */
	const char *help;
	bool repeats;
};

/* Tables of flags and of subcommands end with a zeroed entry. */
struct command {
	const char *name;
	/* As the help shows them, and as they are counted: "ID", "[FILE]", "-- COMMAND ...". */
	const char *operands;
	const char *summary;
	const struct flag *flags;
	/* False prints err and exits with 1, or with 2 for REASON_USAGE and REASON_CONFIG. */
	bool (*run)(struct cli *cli, struct error *err);
	const struct command *subcommands;
	/* Gets all that follows its name as operands, unparsed. */
	bool verbatim;
};

struct cli {
	const char *home; /* --home as given, or NULL; see base/home.h */
	bool json;
	bool yes;
	char **operands; /* ends with NULL */
	int status;      /* the exit status when run returns true */
	json_t *values;  /* private: each given flag's values */
};

bool cli_has(const struct cli *cli, const char *flag);
/* A flag's value, borrowed, or NULL. */
const char *cli_value(const struct cli *cli, const char *flag);
/* The values of a flag that repeats, as a borrowed array, or NULL. */
json_t *cli_values(const struct cli *cli, const char *flag);

/* Opens the control socket. */
MUST_USE bool cli_connect(const struct cli *cli, struct rpc *rpc, struct error *err);
/* One call on the control socket; see rpc_send and rpc_receive. */
MUST_USE json_t *cli_call(const struct cli *cli, const char *op, json_t *params, struct error *err);
MUST_USE bool cli_each(const struct cli *cli, const char *op, json_t *params, rpc_item_fn *on_item,
                       void *ctx, struct error *err);

/* For a person, with controls spelt out: lines on stdout, one line there, and one on stderr. */
void cli_show(struct slice lines);
void cli_print(const char *format, ...) PRINTF(1, 2);
void cli_say(const char *format, ...) PRINTF(1, 2);
/* cli_say for each line that is not empty. */
void cli_say_lines(struct slice lines);

/*
 * Data on stdout: byte for byte, unless that is a terminal. main reports a failure in any case; the
 * result lets a long listing stop.
 */
bool cli_write(struct slice data, struct error *err);
/* The same with a newline, in the form that cli_each takes. */
bool cli_write_line(void *unused, struct slice line, struct error *err);
void cli_print_json(const json_t *value);

/* Passes with --yes, or a "y" typed on a terminal. With --json it does not ask. */
MUST_USE bool cli_confirm(const struct cli *cli, const char *question, struct error *err);
