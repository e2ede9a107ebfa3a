/* gatelatch-probe: what `gatelatch-jail probe` becomes, with the same arguments. */
#include <stdio.h>

#include "base/text.h"
#include "jail/action.h"
#include "jail/probe/probe.h"

struct tally {
	bool json;
	unsigned probes;
	unsigned mismatches;
};

#define PROBE_ROW "%-8s  %-22s  %-9s  %-5s  %-18s  %s"

static void
print_probe(void *ctx, const json_t *result)
{
	struct tally *tally = ctx;
	bool match = json_is_true(json_object_get(result, "match"));
	autobuf struct buf row = { 0 };
	autobuf struct buf line = { 0 };

	if (tally->probes++ == 0 && !tally->json)
		printf(PROBE_ROW "\n", "RESULT", "PROBE", "PREDICTED", "LIVE", "DECIDED BY",
		       "EVIDENCE");
	tally->mismatches += !match;
	buf_printf(&row, PROBE_ROW, match ? "ok" : "MISMATCH", json_get_str(result, "name"),
	           json_get_str(result, "predicted"), json_get_str(result, "live"),
	           json_get_str(result, "mechanism"), json_get_str(result, "evidence"));
	if (tally->json)
		json_append(&line, result);
	else
		text_show(&line, buf_slice(&row));
	puts(buf_str(&line));
}

static bool
probe(struct options *options, struct jail_policy *policy, int *status, struct error *err)
{
	struct tally tally = { .json = options->json };

	if (!probes_run(&options->request, policy, options->probes, print_probe, &tally, err)) {
		*status = strcmp(err->reason, REASON_CONFIG) == 0 ? EXIT_USAGE : EXIT_FAILURE;
		return false;
	}
	*status = fflush(stdout) != 0 || tally.mismatches > 0;
	action_say("%u of %u probes match the policy", tally.probes - tally.mismatches,
	           tally.probes);
	return true;
}

static const struct action action = {
	"probe", "", "test this host's jails against a policy", VERB_PROBE, EXIT_USAGE, probe,
};

int
main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], action.name) == 0)
		return action_perform(&action, argc, argv);
	action_say("this program is started by `gatelatch jail probe`; run that");
	return EXIT_USAGE;
}
