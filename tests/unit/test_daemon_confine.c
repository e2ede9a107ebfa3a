#include "tests/unit/unit.h"

#include <fcntl.h>
#include <netdb.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "daemon/confine.h"

/* In a child, whose exit status is the line of the first check that failed. */
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

static bool
opens(const char *path, int flags)
{
	autoclose int fd = open(path, flags, 0600);

	return fd >= 0;
}

static void
check_confined(const char *scratch)
{
	autofree char *home = xasprintf("%s/home", scratch);
	autofree char *text = xasprintf(
	    "upstream: {tokenFile: %s/secrets/token}\n"
	    "credentials: {a: {url: 'https://a.test', environment: A, prefix: %s/other}}\n",
	    scratch, scratch);
	char *const command[] = { (char *)"/bin/false", NULL };
	struct config *config;
	struct addrinfo *found;
	struct rlimit dumps;
	struct error err;

	CHECK(chdir(scratch) == 0 && folder_make("home", 0700, &err));
	CHECK(folder_make("secrets", 0700, &err) && opens("other", O_CREAT | O_WRONLY));
	CHECK(opens("secrets/token", O_CREAT | O_WRONLY));
	CHECK((config = config_parse(home, slice_of(text), &err)) != NULL);
	CHECK(confine_core(config, &err));

	CHECK(file_replace("home/state", SLICE("kept"), 0600, &err));
	CHECK(opens("secrets/token", O_RDONLY));
	CHECK(getaddrinfo("localhost", NULL, NULL, &found) == 0);

	CHECK(!opens("secrets/new", O_CREAT | O_WRONLY) && !opens("other", O_RDONLY));
	CHECK(!opens("new", O_CREAT | O_WRONLY));
	CHECK(execv(command[0], command) != 0 && errno == EPERM);
	CHECK(unshare(CLONE_NEWUSER) != 0 && errno == EPERM);
	CHECK(socket(AF_PACKET, SOCK_RAW, 0) < 0 && errno == EPERM);
	CHECK(getrlimit(RLIMIT_CORE, &dumps) == 0 && dumps.rlim_max == 0);
	_exit(0);
}

static void
the_daemon_keeps_only_what_its_config_leads_to(void **state)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		check_confined(*state);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_daemon_keeps_only_what_its_config_leads_to,
		                                scratch_setup, scratch_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
