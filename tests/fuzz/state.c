/* Tokens, signatures, records, archives, and previews. */
#include "approvals/keys/ssh_wire.h"
#include "approvals/preview/cron.h"
#include "approvals/preview/preview.h"
#include "approvals/preview/schedule.h"
#include "approvals/preview/zone.h"
#include "approvals/receipt.h"
#include "approvals/signature.h"
#include "audit/archive.h"
#include "audit/archive/seal.h"
#include "audit/csv.h"
#include "audit/ocsf.h"
#include "audit/record.h"
#include "audit/store.h"
#include "audit/story.h"
#include "base/alloc.h"
#include "base/encode.h"
#include "base/file.h"
#include "notify/syslog_message.h"
#include "scopes/jwt/jws.h"
#include "scopes/mint.h"
#include "tests/fuzz/fuzz.h"

PLANTED(file_read);

static struct slice planted_file;

bool
planted_file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
	buf_add(out, planted_file);
	return planted_file.ptr || real_file_read(path, limit, out, err);
}

/* As it is, and with its first three lines encoded as the parts of a JWT. */
static void
fuzz_token(struct slice input)
{
	static struct tokens *tokens;
	static struct keyring ring;
	autobuf struct buf jwt = { 0 };
	struct slice rest = input;
	struct error err;

	if (!tokens) {
		tokens = tokens_open(fuzz_home(), fuzz_store(), NULL, NULL, &err);
		assert(tokens && keyring_load(&ring, fuzz_home(), &err));
		strcpy(ring.keys[0].id, "kid");
	}
	for (int part = 0; part < 3; part++) {
		buf_puts(&jwt, part ? "." : "");
		base64url_encode(&jwt, take_line(&rest));
	}
	assert(!tokens_check(tokens, input, NULL, &err) && err.reason[0]);
	assert(!tokens_check(tokens, buf_slice(&jwt), NULL, &err) && err.reason[0]);
	assert(!jws_verify(&ring, buf_slice(&jwt), &err));
}

static void
fuzz_record(struct slice input)
{
	autobuf struct buf out = { 0 };
	struct log_key key = { "fuzz" };
	struct tree_head head;
	struct record record;
	struct error err;
	json_auto_t *receipt = json_parse(input, &err);

	record_read(input, &record);
	story_text(&out, input);
	story_add(&out, input, "outcome error");
	story_diff(&out, input);
	csv_row(&out, input);
	(void)!story_is_read(input);
	(void)!checkpoint_peek(input, &head);
	assert(!checkpoint_open(input, &key, &head, &err));
	assert(!receipt || !receipt_check(receipt, &key, &err));
	(void)!log_key_parse(input, &key, &err);

	buf_truncate(&out, 0);
	ocsf_event(&out, input);

	json_auto_t *event = json_parse(buf_slice(&out), &err);

	assert(event || !json_is_object(receipt) || !is_json(input));
	syslog_add_record(&out, &(struct syslog_config){ .ocsf = true, .max_message = 2048 },
	                  input);
}

/* As it is; and under a genuine seal of other records, which gets it past the signature. */
static void
fuzz_archive(struct slice input)
{
	static struct signer *signer;
	autofree char *path = xasprintf("%s/keys/audit.key", fuzz_home());
	autobuf struct buf checkpoint = { 0 };
	autobuf struct buf file = { 0 };
	struct range records;
	struct error err;

	signer = signer ?: signer_open(path, "fuzz", &err);
	assert(signer && checkpoint_sign(&checkpoint, signer, &(struct tree_head){ 1 }, &err));
	assert(!archive_check(input, signer_key(signer), &records, &err));
	buf_add(&file, input);
	seal_append(&file, &(struct frontier){ 0 }, buf_slice(&checkpoint));
	assert(!archive_check(buf_slice(&file), signer_key(signer), &records, &err));
}

/* The input is a key and a signature in SSH's encoding; and the whole of an sshsig's body. */
static void
fuzz_ssh(struct slice input)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf signer = { 0 };
	autobuf struct buf body = { 0 };
	struct slice rest = input;
	struct slice blob = ssh_take(&rest), inside = blob;
	struct error err;

	if (ssh_key_usable(blob, &err))
		(void)!ssh_verify(blob, rest, SLICE("statement"));
	buf_add(&text, ssh_take(&inside));
	buf_putc(&text, ' ');
	base64_encode(&text, blob);

	json_auto_t *key = signature_key("ssh", buf_slice(&text), &err);

	buf_truncate(&text, 0);
	buf_puts(&text, "-----BEGIN SSH SIGNATURE-----\n");
	buf_add(&body, SLICE("SSHSIG\0\0\0\1"));
	buf_add(&body, input);
	base64_encode(&text, buf_slice(&body));
	buf_puts(&text, "\n-----END SSH SIGNATURE-----\n");

	json_auto_t *proof = json_pack("{ss ss}", "type", "ssh", "signature", text.data);

	if (signature_signer(proof, &signer, &err) && key)
		(void)!signature_check(key, proof, SIGN_APPROVAL, SLICE("statement"), &err);
}

/* Lines: the kind of key, the key, and a signature. */
static void
fuzz_signature(struct slice input)
{
	autofree char *type = slice_dup(take_line(&input));
	autobuf struct buf signer = { 0 };
	struct error err;
	json_auto_t *key = signature_key(type, take_line(&input), &err);
	json_auto_t *proof =
	    json_pack("{so so}", "type", json_text(slice_of(type)), "signature", json_text(input));

	(void)!signature_signer(proof, &signer, &err);
	if (key)
		(void)!signature_check(key, proof, SIGN_APPROVAL, SLICE("statement"), &err);
}

/* Lines: a passkey, and the client's and the authenticator's data, which get encoded here. */
static void
fuzz_passkey(struct slice input)
{
	autobuf struct buf text = { 0 };
	struct error err;
	json_auto_t *key = signature_key("passkey", take_line(&input), &err);
	struct slice client = take_line(&input);

	buf_printf(&text, "%s ", json_get_str(key, "fingerprint") ?: "none");
	base64url_encode(&text, input);
	buf_putc(&text, ' ');
	base64url_encode(&text, client);
	buf_puts(&text, " AAAA");

	json_auto_t *proof = json_pack("{ss ss}", "type", "passkey", "signature", text.data);

	assert(!key || !signature_check(key, proof, SIGN_APPROVAL, SLICE("statement"), &err));
}

static void
fuzz_cron(struct slice input)
{
	const int64_t now = 1800000000;
	autobuf struct buf words = { 0 };
	int64_t next = now;
	struct cron cron;

	if (!cron_parse(input, &cron))
		return;
	cron_words(&words, &cron);
	assert(words.len > 0);
	if (cron_next(&cron, &next))
		assert(next > now && cron.bits[CRON_MINUTE] >> (next / 60 % 60) & 1);
}

static void
fuzz_schedule(struct slice input)
{
	autobuf struct buf words = { 0 };
	autobuf struct buf runs = { 0 };
	struct error err;
	json_auto_t *schedule = json_parse(input, &err);

	assert(schedule_describe(schedule, 1800000000000, &words, &runs) == (words.len > 0));
}

static void
fuzz_zone(struct slice input)
{
	int64_t offset;

	planted_file = input;
	(void)!zone_offset("Planted", 1800000000, &offset);
}

static void
answer_with(void *payload, const struct outcall *call, UNUSED obstacle_fn *obstacle)
{
	call->done(call->ctx, &(struct answer){ ANSWER_OK, *(struct slice *)payload });
}

static void
on_live_state(struct live_state *live, const struct error *failure)
{
	json_auto_t *summary =
	    json_pack("{ss sO s[]}", "subject", "fuzz", "method", live->method, "effects");
	autobuf struct buf params = { 0 };
	struct error err;

	if (failure || !preview_check_guard(live, &err))
		return;

	json_auto_t *made = preview_make(live, summary, NULL, fuzz_store(), &err);
	json_t *preview = json_object_get(made, "preview");

	assert(!made || is_inert(json_slice(json_object_get(preview, "summary"))));
	preview_guarded_params(live, &params);
}

/* Lines: the method, its params, and the gateway's answer to every read. */
static void
fuzz_preview(struct slice input)
{
	struct error err;
	json_auto_t *method = json_text(take_line(&input));
	json_auto_t *params = json_parse(take_line(&input), &err);
	CLEANUP(live_state_free)
	struct live_state live = { .caller = { .call = answer_with, .self = &input },
		                   .redactor = fuzz_redactor(),
		                   .method = json_incref(method),
		                   .params = params,
		                   .done = on_live_state };

	if (params && is_json(input))
		preview_read_live(&live);
}

const struct target state_targets[] = {
	{ "token", fuzz_token },
	{ "record", fuzz_record },
	{ "ssh", fuzz_ssh },
	{ "signature", fuzz_signature },
	{ "passkey", fuzz_passkey },
	{ "cron", fuzz_cron },
	{ "schedule", fuzz_schedule },
	{ "zone", fuzz_zone },
	{ "preview", fuzz_preview },
	{ "archive", fuzz_archive },
	{ 0 },
};
