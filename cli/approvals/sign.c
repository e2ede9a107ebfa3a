#include "cli/approvals/sign.h"

#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/env.h"
#include "base/file.h"

#define MAX_SIGNATURE 16384

static const char *
default_key(void)
{
	return env_value(SIGNING_KEY_VARIABLE);
}

/* It asks for a passphrase or a touch on the terminal itself. */
static bool
run_keygen(const char *key, const char *namespace, int in, int out, struct error *err)
{
	const char *argv[] = { "ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f", key, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int status = 0;
	pid_t pid = 0;

	/* `watch` blocks SIGINT, which must still end a prompt for a passphrase. */
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);

	int failure =
	    posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (failure != 0)
		return error_set(err, "cannot run ssh-keygen: %s; install openssh-client",
		                 strerror(failure));
	if (waitpid(pid, &status, 0) != pid || status != 0)
		return error_set(err, "ssh-keygen could not sign with %s; nothing was done", key);
	return true;
}

static bool
sign_with(const char *key, const char *namespace, struct slice statement, struct buf *signature,
          struct error *err)
{
	autoclose int in = memfd_create("statement", MFD_CLOEXEC);
	autoclose int out = memfd_create("signature", MFD_CLOEXEC);

	if (in < 0 || out < 0)
		return error_sys(err, "cannot make a file in memory");
	if (!fd_write_all(in, statement, err))
		return false;
	lseek(in, 0, SEEK_SET);
	if (!run_keygen(key, namespace, in, out, err))
		return false;
	lseek(out, 0, SEEK_SET);
	return fd_read_all(out, MAX_SIGNATURE, signature, err);
}

static void
add_proof(json_t *proofs, struct buf *signature)
{
	json_array_append_new(proofs, json_pack("{ss so}", "type", "ssh", "signature",
	                                        json_text(buf_slice(signature))));
	buf_truncate(signature, 0);
}

json_t *
sign_proofs(const struct cli *cli, const char *namespace, struct slice statement, struct error *err)
{
	json_auto_t *proofs = json_array();
	autobuf struct buf signature = { 0 };
	json_t *path;
	size_t at;

	json_array_foreach (cli_values(cli, "signature"), at, path) {
		if (!file_read_text(json_string_value(path), MAX_SIGNATURE, &signature, err))
			return NULL;
		add_proof(proofs, &signature);
	}
	json_array_foreach (cli_values(cli, "key"), at, path) {
		if (!sign_with(json_string_value(path), namespace, statement, &signature, err))
			return NULL;
		add_proof(proofs, &signature);
	}
	if (json_array_size(proofs) == 0 && default_key()) {
		if (!sign_with(default_key(), namespace, statement, &signature, err))
			return NULL;
		add_proof(proofs, &signature);
	}
	return TAKE(proofs);
}
