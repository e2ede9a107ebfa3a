/* Jail policies, protected paths, and the choice of a cgroup. */
#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "base/file.h"
#include "jail/limits/cgroup.h"
#include "jail/policy/path.h"
#include "jail/policy/protected.h"

#define autopolicy CLEANUP(jail_policy_cleanup)

static struct jail_policy *
parse(const char *text)
{
	struct error err = { 0 };
	struct jail_policy *policy = jail_policy_parse("p.yaml", slice_of(text), "/tasks", &err);

	assert_string_equal(err.text, "");
	return policy;
}

static char *
put(const char *folder, const char *name, const char *text)
{
	char *path = path_join(folder, name);
	autofree char *parent = path_parent(path);

	assert_true(folder_make(parent, 0700, NULL) &&
	            file_replace(path, slice_of(text), 0600, NULL));
	return path;
}

static void
policy_is_read_alike_however_it_was_saved(void **state)
{
	static const char *const spellings[] = {
		"command: [./a, 1]\nfilesystem:\n  mounts:\n    /in/: {source: x/../in, mode: rw}\n"
		"resources: {cpu: .25}\n",
		"\xef\xbb\xbf"
		"command: [./a, 1]\r\nfilesystem:\r\n  mounts:\r\n    //in:\r\n"
		"      source: ./in/\r\n      mode: rw\r\nresources: {cpu: 0.250}",
		"{\n\t\"command\": [\".\\/a\", \"1\"], \"resources\": {\"cpu\": 2.5E-1},\n"
		"\t\"filesystem\": {\"mounts\": {\"/in\": {\"source\": \"in\", \"mode\": "
		"\"rw\"}}}}",
	};
	autofree char *folder = realpath(*state, NULL);
	autofree char *source = path_join(folder, "in");

	for (size_t i = 0; i < COUNT(spellings); i++) {
		autofree char *file = put(folder, "p.yaml", spellings[i]);
		autopolicy struct jail_policy *policy = jail_policy_load(file, NULL);

		assert_non_null(policy);
		assert_string_equal(policy->command[0], "./a");
		assert_string_equal(policy->command[1], "1");
		assert_string_equal(policy->mounts[0].target, "/in");
		assert_string_equal(policy->mounts[0].source, source);
		assert_int_equal(policy->mounts[0].mode, MOUNT_RW);
		assert_int_equal(policy->resources[RESOURCE_CPU], 250);
	}
}

static void
empty_policy_grants_nothing(UNUSED void **state)
{
	autopolicy struct jail_policy *policy = parse("# nothing yet\n");

	assert_int_equal(policy->mount_count, 0);
	assert_null(policy->command[0]);
	assert_false(policy->unrecorded || jail_policy_inherits(policy, SLICE("LANG")));
}

static void
wrong_policy_is_refused_with_its_line_and_cure(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "filesytem: {}", "filesystem" },
		{ "filesystem: {root: host}", "ephemeral" },
		{ "filesystem: {writable: [out]}", "as in /out" },
		{ "filesystem: {writable: [/a, /b/../a/]}", "given twice" },
		{ "filesystem: {writable: [/tmp/../proc/x]}", "the jail's own" },
		{ "filesystem: {writable: [/]}", "the jail's own" },
		{ "filesystem: {mounts: {/a: {mode: ro}}}", "needs a source" },
		{ "filesystem: {mounts: {/a: {source: ~/a}}}", "not expanded" },
		{ "filesystem: {mounts: {/a: {source: a, mode: w}}}", "rw" },
		{ "filesystem: {mounts: {/a: {source: a, except: [b]}}}", "mode: subfolders" },
		{ "filesystem: {mounts: {/a: {source: a, mode: subfolders, except: b/}}}",
		  "slash" },
		{ "command: make test", "[sh, -c, \"make test\"]" },
		{ "command: [a, null]", "quotes" },
		{ "resources: {cpu: '0,5'}", "0.5" },
		{ "resources: {cpu: NaN}", "cores" },
		{ "resources: {cpu: 0}", "0.01" },
		{ "resources: {cpu: 1.2.3}", "cores" },
		{ "resources: {memoryMb: 512MB}", "512MB" },
		{ "resources: {seconds: 0}", "seconds" },
		{ "process: {capabilities: [CAP_NET_RAW]}", "never has capabilities" },
		{ "process: {allowedEnvironment: [A=b]}", "process.environment" },
		{ "process: {allowedEnvironment: 'A, B'}", "[A, B]" },
		{ "process: {workdir: src}", "starts with /" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		autofree char *text = xasprintf("# first\n%s\n", cases[i][0]);
		struct error err;

		assert_null(jail_policy_parse("p.yaml", slice_of(text), "/tasks", &err));
		assert_contains(err.text, "p.yaml:2");
		assert_contains(err.text, cases[i][1]);
	}
}

static void
overlay_adds_to_lists_and_wins_the_rest(UNUSED void **state)
{
	autopolicy struct jail_policy *policy =
	    parse("{command: [a, b], filesystem: {writable: [/a, /b]}, network: {loopback: false},"
	          " resources: {cpu: 1, seconds: 5}, process: {allowedEnvironment: A}}");

	assert_true(jail_policy_overlay(
	    policy, "more",
	    SLICE("{command: [c], filesystem: {mounts: {/a: {source: /x}}}, resources: {cpu: 2},"
	          " process: {allowedEnvironment: B}}"),
	    NULL));
	assert_string_equal(policy->command[0], "c");
	assert_null(policy->command[1]);
	assert_int_equal(policy->mount_count, 2);
	assert_string_equal(jail_policy_mount_at(policy, "/a/file")->source, "/x");
	assert_null(jail_policy_mount_at(policy, "/ab"));
	assert_int_equal(policy->resources[RESOURCE_CPU], 2000);
	assert_int_equal(policy->resources[RESOURCE_SECONDS], 5);
	assert_false(policy->loopback);
	assert_true(jail_policy_inherits(policy, SLICE("A")) &&
	            jail_policy_inherits(policy, SLICE("B")));
}

static void
protected_paths_are_known_through_symlinks(void **state)
{
	static const struct {
		const char *name;
		bool mountable;
	} cases[] = {
		{ ".", false },
		{ "dotfiles", false },
		{ "real/agents", false },
		{ "real/agents/a/sessions/x", false },
		{ "real/state/openclaw.sqlite-wal", false },
		{ "real/agents/a/workspace", true },
		{ "real/credentials-howto", true },
		{ "real/workspace", true },
	};
	CLEANUP(protected_free) struct protected_set set = { 0 };
	autofree char *folder = realpath(*state, NULL);
	autofree char *config = put(folder, "dotfiles/config", "{}");
	autofree char *made = put(folder, "real/x", "");
	autofree char *link = path_join(folder, "real/openclaw.json");
	autofree char *alias = path_join(folder, "alias");

	assert_true(symlink(config, link) == 0 && symlink("real", alias) == 0);
	protected_add_openclaw(&set, alias);
	assert_false(protected_check(&set, "/", NULL, NULL));
	for (size_t i = 0; i < COUNT(cases); i++) {
		autofree char *source = path_normal(folder, cases[i].name);

		assert_int_equal(protected_check(&set, source, NULL, NULL), cases[i].mountable);
	}
}

/* Plain files stand in for a version 2 hierarchy, so the kernel's own are made beforehand. */
static void
cgroup2_is_made_beside_the_launchers_where_that_is_delegated(void **state)
{
	static const struct {
		const char *file;
		int64_t value;
		const char *written;
	} limits[CGROUP_RESOURCES] = {
		{ "memory.max", 64, "67108864" },
		{ "pids.max", 9, "9" },
		{ "cpu.max", 1500, "150000 100000" },
	};
	static const char membership[] = "0::/user/app.scope\n";
	autofree char *folder = xasprintf("%s/user/gatelatch-jail.%d.id", (char *)*state, getpid());

	free(put(*state, "user/cgroup.procs", ""));
	for (enum resource resource = 0; resource < CGROUP_RESOURCES; resource++) {
		CLEANUP(cgroup_close) struct cgroup group = { .fd = -1 };
		autofree char *file = put(folder, limits[resource].file, "");
		autobuf struct buf written = { 0 };
		int64_t value = limits[resource].value;

		free(put(*state, "user/cgroup.subtree_control", "cpuset io\n"));
		assert_false(cgroup_make(&group, *state, membership, "id", resource, value));
		free(put(*state, "user/cgroup.subtree_control", "cpu memory pids\n"));
		assert_true(cgroup_make(&group, *state, membership, "id", resource, value));
		assert_true(file_read(file, 64, &written, NULL));
		assert_slice(buf_slice(&written), limits[resource].written);

		free(put(folder, "memory.events", "max 7\noom 5\noom_kill 2\noom_group_kill 0\n"));
		assert_int_equal(cgroup_hits(&group, RESOURCE_MEMORY), 2);
	}
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(policy_is_read_alike_however_it_was_saved),
		cmocka_unit_test(empty_policy_grants_nothing),
		cmocka_unit_test(wrong_policy_is_refused_with_its_line_and_cure),
		cmocka_unit_test(overlay_adds_to_lists_and_wins_the_rest),
		IN_SCRATCH(protected_paths_are_known_through_symlinks),
		IN_SCRATCH(cgroup2_is_made_beside_the_launchers_where_that_is_delegated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
