/* The table of all commands, and finding one's way through it. */
#pragma once

#include <stdio.h>

#include "cli/cli.h"

extern const struct flag common_flags[];

/* A command line, once read. */
struct invocation {
	const struct command *command; /* NULL for the program itself */
	struct buf path;               /* "gatelatch token mint" */
	struct cli cli;
	bool help;
	bool version;
};

/* The index-th command under parent, which is NULL for the top; NULL past the last. */
const struct command *command_child(const struct command *parent, size_t index);

/* Visits command, which is NULL for the top, and all below it. */
void commands_walk(const struct command *command, const char *path,
                   void (*visit)(const struct command *command, const char *path));

/* Start with a zeroed invocation, and end it with invocation_free whatever this returns. */
MUST_USE bool invocation_parse(struct invocation *call, int argc, char **argv, struct error *err);
void invocation_free(struct invocation *call);

void help_print(FILE *out, const struct command *command, const char *path);
