/* One libFuzzer program for every target: fuzz --target=NAME. With none, it lists the names. */
#include <openssl/crypto.h>
#include <stdio.h>

#include "audit/redact.h"
#include "audit/store.h"
#include "base/scan.h"
#include "base/text.h"
#include "policies/policy.h"
#include "scopes/tokens.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char **const *argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static const struct target *chosen;
static const char *home;

static const char *
flag(char *const *argv, const char *prefix)
{
	for (size_t i = 1; argv[i]; i++)
		if (slice_starts(slice_of(argv[i]), prefix))
			return &argv[i][strlen(prefix)];
	return NULL;
}

int
LLVMFuzzerInitialize(UNUSED const int *argc, char **const *argv)
{
	const struct target *tables[] = { text_targets,   wire_targets,     policy_targets,
		                          state_targets,  row_targets,      egress_targets,
		                          helper_targets, stranger_targets, vm_targets };
	const char *name = flag(*argv, "--target=");

	/* The store's thread may still sign while the process exits. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
	home = flag(*argv, "--home=");
	for (size_t i = 0; i < COUNT(tables); i++) {
		for (const struct target *target = tables[i]; target->name; target++) {
			if (!name)
				puts(target->name);
			else if (strcmp(name, target->name) == 0)
				chosen = target;
		}
	}
	if (!chosen)
		exit(name != NULL);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	chosen->run(slice_at(data, len));
	return 0;
}

const char *
fuzz_home(void)
{
	static bool made;
	struct error err;

	assert(home && "give --home=FOLDER");
	made = made || (store_create(home, &err) && tokens_create(home, &err));
	assert(made);
	return home;
}

struct store *
fuzz_store(void)
{
	static struct store *store;
	struct error err;

	store = store ?: store_open(fuzz_home(), &err);
	assert(store);
	return store;
}

struct redactor *
fuzz_redactor(void)
{
	static struct redactor *redactor;
	struct error err;

	redactor = redactor ?: redactor_open(fuzz_home(), &err);
	assert(redactor);
	return redactor;
}

const struct policy *
fuzz_shipped(void)
{
	static struct policy *policy;
	struct error err;

	policy = policy ?: policy_load("default", &err);
	assert(policy);
	return policy;
}

struct slice
take_line(struct slice *rest)
{
	struct slice line;

	return slice_split(rest, '\n', &line) ? line : SLICE("");
}

bool
is_json(struct slice text)
{
	struct error err;

	return scan_check(text, &err);
}

bool
is_inert(struct slice text)
{
	return utf8_valid(text) && !slice_has(text, SLICE("\x1b")) &&
	       !slice_has(text, SLICE("\r")) && !slice_has(text, SLICE("\xc2\x9b")) &&
	       !slice_has(text, SLICE("\xe2\x80\xae"));
}
