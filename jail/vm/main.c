/* gatelatch-vm: both ends of a VM. The launcher runs it in a jail, and the guest boots it. */
#include <signal.h>
#include <stdio.h>

#include "jail/jail.h"
#include "jail/vm/guest/init.h"
#include "jail/vm/host/client.h"

int
main(int argc, char **argv)
{
	uint64_t job;

	signal(SIGPIPE, SIG_IGN);
	if (getpid() == 1 && strcmp(argv[0], "/init") == 0)
		init_main();
	if (argc == 2 && slice_to_u64(slice_of(argv[1]), &job))
		client_main((int)job);
	fputs("gatelatch-vm: the launcher starts this, for a policy with isolation: vm\n", stderr);
	return JAIL_NOT_MADE;
}
