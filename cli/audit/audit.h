/* What the audit commands share. */
#pragma once

#include "audit/checkpoint.h"
#include "cli/cli.h"

/* A reader of the store in the state folder, for store_close. */
MUST_USE struct store *audit_open(const struct cli *cli, struct error *err);
/*
 * Asks the daemon that serves the state folder, or else the store itself. Takes the reference to
 * params, which may be NULL, as may item. Returns a new reference.
 */
MUST_USE json_t *audit_ask(const struct cli *cli, const char *op, json_t *params, rpc_item_fn *item,
                           void *ctx, struct error *err);
/* New params from the flags that filter. Times are fixed here, in the user's own zone. */
MUST_USE json_t *audit_filter(const struct cli *cli, struct error *err);
/* Sets a member from text, unless that is NULL. */
MUST_USE bool audit_number(json_t *params, const char *name, const char *text, struct error *err);

/* To the file that --output names, or to stdout. */
MUST_USE bool audit_save(const struct cli *cli, struct slice bytes, struct error *err);

/* Prints records as they come: as a table, or as they are stored. Zero all but json. */
struct listing {
	bool json;
	uint64_t count;
	size_t terminal; /* its width, or 0 */
};

MUST_USE bool listing_add(void *listing, struct slice record, struct error *err);
/* Appends lines, made safe for a terminal, each after an indent. */
void listing_indent(struct buf *out, struct slice lines);

bool audit_query(struct cli *cli, struct error *err);
bool audit_show(struct cli *cli, struct error *err);
bool audit_timeline(struct cli *cli, struct error *err);
bool audit_report(struct cli *cli, struct error *err);
bool audit_hash(struct cli *cli, struct error *err);
bool audit_export(struct cli *cli, struct error *err);
bool audit_checkpoint(struct cli *cli, struct error *err);
bool audit_key(struct cli *cli, struct error *err);
bool audit_verify(struct cli *cli, struct error *err);
bool audit_prove(struct cli *cli, struct error *err);
bool audit_receipt(struct cli *cli, struct error *err);
bool audit_verify_receipt(struct cli *cli, struct error *err);
bool audit_archive(struct cli *cli, struct error *err);
bool audit_archives(struct cli *cli, struct error *err);
bool audit_verify_archive(struct cli *cli, struct error *err);
bool audit_backup(struct cli *cli, struct error *err);
bool audit_reindex(struct cli *cli, struct error *err);
bool audit_moved(struct cli *cli, struct error *err);
bool audit_rekey(struct cli *cli, struct error *err);

/* The --key, or else the key of this state folder's log. Never one from the file to be checked. */
MUST_USE bool audit_trusted_key(const struct cli *cli, struct log_key *key, struct error *err);
