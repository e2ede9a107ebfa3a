/* One kind of approver's key. Each function is that of the same name in approvals/signature.h. */
#pragma once

#include "approvals/signature.h"

struct key_kind {
	const char *name;
	json_t *(*key)(struct slice text, struct error *err);
	bool (*signer)(const json_t *proof, struct buf *fingerprint, struct error *err);
	bool (*check)(const json_t *key, const json_t *proof, const char *namespace,
	              struct slice statement, struct error *err);
};

extern const struct key_kind ssh_key_kind;
extern const struct key_kind passkey_kind;
