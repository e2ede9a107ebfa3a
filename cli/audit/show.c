/* audit show: one record in full, and the turn that it belongs to. */
#include "audit/story.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/audit/audit.h"

static void
add_member(struct buf *out, struct slice key, struct slice value)
{
	autobuf struct buf text = { 0 };
	size_t start = out->len;
	json_auto_t *tree = scan_type(value) == SCAN_OBJECT ? json_parse(value, NULL) : NULL;
	autofree char *pretty = json_object_size(tree) ? json_dumps(tree, JSON_INDENT(2)) : NULL;

	text_show(out, scan_plain(key));
	if (pretty) {
		buf_putc(out, '\n');
		listing_indent(out, slice_of(pretty));
		return;
	}
	do
		buf_putc(out, ' ');
	while (out->len < start + 12);
	text_show(out, scan_string(value, &text) ? buf_slice(&text) : value);
	buf_putc(out, '\n');
}

static bool
show_record(struct slice record, struct error *err)
{
	autobuf struct buf out = { 0 };
	autobuf struct buf diff = { 0 };
	struct slice key;
	struct slice value;

	for (struct slice rest = record; scan_member(&rest, &key, &value);)
		if (!scan_string_is(key, "diff"))
			add_member(&out, key, value);
	story_diff(&diff, record);
	if (diff.len > 0)
		buf_puts(&out, "diff\n");
	listing_indent(&out, buf_slice(&diff));
	return cli_write(buf_slice(&out), err);
}

static bool
keep_record(void *kept, struct slice record, UNUSED struct error *err)
{
	buf_truncate(kept, 0);
	buf_add(kept, record);
	return true;
}

struct turn_so_far {
	struct buf start;
	json_t *sources; /* as keys, in JSON */
};

static bool
note_step(void *ctx, struct slice record, struct error *err)
{
	static const char *const members[] = { "untrusted", "brings" };
	struct turn_so_far *turn = ctx;

	for (size_t i = 0; i < COUNT(members); i++) {
		struct slice source = scan_get(record, members[i]);

		if (source.ptr)
			json_object_setn_new(turn->sources, source.ptr, source.len, json_true());
	}
	return !scan_string_is(scan_get(record, "kind"), "turn") ||
	       keep_record(&turn->start, record, err);
}

static bool
print_turn(const struct turn_so_far *turn, struct error *err)
{
	struct slice start = buf_slice(&turn->start);
	autobuf struct buf out = { 0 };
	autobuf struct buf text = { 0 };
	const char *source;
	json_t *unused;

	if (start.len > 0) {
		buf_puts(&out, "\nIts turn\n");
		add_member(&out, SLICE("\"record\""), scan_get(start, "seq"));
		add_member(&out, SLICE("\"started by\""), scan_get(start, "subject"));
		story_add(&text, start, "trigger name channel sender parent");
		buf_puts(&out, "with        ");
		text_show(&out, buf_slice(&text));
		buf_putc(&out, '\n');
		listing_indent(&out,
		               scan_text(scan_get(scan_get(start, "params"), "message"), &text));
	}
	json_object_foreach (turn->sources, source, unused)
		add_member(&out, SLICE("\"had read\""), slice_of(source));
	return cli_write(buf_slice(&out), err);
}

static bool
show_turn(const struct cli *cli, struct slice record, json_int_t seq, struct error *err)
{
	json_auto_t *sources = json_object();
	struct turn_so_far turn = { .sources = sources };
	autobuf struct buf run = { 0 };

	if (!scan_string(scan_get(record, "run"), &run) || run.len == 0 ||
	    scan_string_is(scan_get(record, "kind"), "turn"))
		return true;

	json_auto_t *result =
	    audit_ask(cli, "audit.query",
	              json_pack("{so s[ss] sI}", "run", json_text(buf_slice(&run)), "kind", "turn",
	                        "tool", "before", seq),
	              note_step, &turn, err);
	bool ok = result && print_turn(&turn, err);

	buf_free(&turn.start);
	return ok;
}

bool
audit_show(struct cli *cli, struct error *err)
{
	json_auto_t *params = json_object();
	autobuf struct buf record = { 0 };

	if (!audit_number(params, "from", cli->operands[0], err))
		return false;

	json_int_t seq = json_get_int(params, "from", 0);

	json_object_set_new(params, "before", json_integer(seq + 1));

	json_auto_t *result =
	    audit_ask(cli, "audit.query", TAKE(params), keep_record, &record, err);

	if (!result)
		return false;
	if (json_object_get(result, "missing"))
		return error_set(err, "put that archive back to see record %s", cli->operands[0]);
	if (record.len == 0)
		return error_set(
		    err,
		    "there is no record %s; `gatelatch audit query --limit 1` shows the "
		    "latest",
		    cli->operands[0]);
	if (cli->json)
		return listing_add(&(struct listing){ true }, buf_slice(&record), err);
	return show_record(buf_slice(&record), err) && show_turn(cli, buf_slice(&record), seq, err);
}
