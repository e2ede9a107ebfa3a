/*
 * The sessions that may be behind an attempt. Commands that share a jail can use each other's
 * sockets, so it counts for the session of each that is running.
 */
#include "agent/network/private.h"
#include "agent/untrusted.h"
#include "base/alloc.h"
#include "base/json_path.h"
#include "jail/file_server.h"

/* NULL unless it is an agent's command in that jail. */
static const char *
session_in(const struct jail_network *each, const struct jail_network *jail)
{
	const json_t *launch = each->launch->params;
	const json_t *program = json_array_get(json_object_get(launch, "command"), 0);

	return each->holder == jail && json_str_at(launch, "labels.agent") &&
	               !slice_is(json_slice(program), FILE_SERVER_COMMAND)
	           ? json_str_at(launch, "labels.session")
	           : NULL;
}

static bool
source_of(const struct jail_network *network, const char *session, struct buf *out)
{
	return untrusted_source(network->networks->env.store,
	                        json_str_at(network->launch->params, "labels.agent") ?: "", session,
	                        out);
}

void
readers_source(const struct admission *admission, struct buf *out)
{
	const struct jail_network *jail = admission->network, *each;
	autofree char *own = xasprintf(" of %s", admission->request.attempt.to.host);

	if (admission->by_gateway) {
		source_of(jail, admission->session, out);
		/* A tool counts from its call on, but this one has read nothing yet. */
		if (slice_ends(buf_slice(out), own))
			buf_truncate(out, 0);
		return;
	}
	LIST_FOREACH (each, &jail->networks->all, link)
		if (out->len == 0 && session_in(each, jail))
			source_of(each, session_in(each, jail), out);
}

bool
readers_note(const struct admission *admission)
{
	const struct jail_network *jail = admission->network, *each;
	const struct networks_env *env = &jail->networks->env;
	bool noted = false;

	LIST_FOREACH (each, &jail->networks->all, link) {
		const char *session = session_in(each, jail);
		autobuf struct buf source = { 0 };

		if (!session || source_of(each, session, &source))
			continue;
		buf_truncate(&source, 0);
		buf_printf(&source, "a command's connection to %s",
		           admission->request.attempt.to.host);
		untrusted_note(env->store, env->redactor,
		               json_str_at(each->launch->params, "labels.agent"), session,
		               buf_str(&source));
		noted = true;
	}
	return noted;
}
