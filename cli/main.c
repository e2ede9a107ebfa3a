#include "audit/store.h"
#include "cli/commands.h"

enum {
	EXIT_REFUSED = 1,
	EXIT_USAGE = 2
};

static int
report(const struct error *err)
{
	bool usage =
	    strcmp(err->reason, REASON_USAGE) == 0 || strcmp(err->reason, REASON_CONFIG) == 0;

	if (err->text[0])
		cli_say("gatelatch: %s", err->text);
	return usage ? EXIT_USAGE : EXIT_REFUSED;
}

int
main(int argc, char **argv)
{
	CLEANUP(invocation_free) struct invocation call = { 0 };
	struct error err = { 0 };

	store_trap_faults();
	if (!invocation_parse(&call, argc, argv, &err))
		return report(&err);
	if (call.version) {
		puts("gatelatch " GATELATCH_VERSION);
	} else if (call.help) {
		help_print(stdout, call.command, buf_str(&call.path));
	} else if (call.command == NULL || call.command->run == NULL) {
		help_print(stderr, call.command, buf_str(&call.path));
		return EXIT_USAGE;
	} else if (!call.command->run(&call.cli, &err)) {
		return report(&err);
	}
	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_sys(&err, "cannot write the output");
		return report(&err);
	}
	return call.cli.status;
}
