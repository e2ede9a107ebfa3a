#include "policies/agent.h"

#include <ctype.h>

#include "base/scan.h"

enum naming
agent_of_id(struct slice id, char out[AGENT_ID_SIZE])
{
	if (id.len == 0 || id.len >= AGENT_ID_SIZE)
		return NAMES_MALFORMED;
	for (size_t i = 0; i < id.len; i++) {
		unsigned char c = (unsigned char)id.ptr[i];

		if (!isalnum(c) && (i == 0 || (c != '-' && c != '_')))
			return NAMES_MALFORMED;
		out[i] = (char)tolower(c);
	}
	out[id.len] = '\0';
	return NAMES_AGENT;
}

static bool
starts_nocase(struct slice text, const char *prefix)
{
	return slice_is_nocase(slice_head(text, strlen(prefix)), prefix);
}

/* Whether it starts with visible ASCII, which JavaScript's trim cannot remove. */
static bool
starts_solid(struct slice text)
{
	return text.len > 0 && isgraph((unsigned char)text.ptr[0]);
}

enum naming
agent_of_session(struct slice key, char out[AGENT_ID_SIZE])
{
	struct slice rest = slice_skip(key, strlen("agent:"));
	struct slice id;

	if (!starts_solid(key))
		return NAMES_MALFORMED;
	if (starts_nocase(key, "global") || starts_nocase(key, "unknown"))
		return NAMES_SHARED;
	if (!starts_nocase(key, "agent:"))
		return NAMES_NOTHING;
	if (!slice_split(&rest, ':', &id) || rest.len == 0 || slice_starts(rest, ":"))
		return NAMES_MALFORMED;

	enum naming naming = agent_of_id(id, out);

	/* If the rest were all blank, the gateway would trim it and use the default agent. */
	return naming == NAMES_AGENT && !starts_solid(rest) ? NAMES_SHARED : naming;
}

enum naming
agent_of_config(struct slice answer, char out[AGENT_ID_SIZE])
{
	static const char *const owners[] = { "sessionStore", "systemAgent" };
	struct slice defaults =
	    scan_get(scan_get(scan_get(answer, "config"), "agents"), "defaults");
	enum naming naming = NAMES_NOTHING;
	char agent[AGENT_ID_SIZE];

	if (scan_type(scan_get(answer, "valid")) != SCAN_TRUE)
		return NAMES_SHARED;
	for (size_t i = 0; i < COUNT(owners); i++) {
		struct slice id = scan_get(scan_get(defaults, owners[i]), "agentId");

		if (!id.ptr)
			continue;
		if (agent_of_id(scan_plain(id), agent) != NAMES_AGENT ||
		    (naming == NAMES_AGENT && strcmp(agent, out) != 0))
			return NAMES_SHARED;
		naming = agent_of_id(scan_plain(id), out);
	}
	return naming;
}

/* A session key may hold escapes, but not in the part that names its agent. */
static struct slice
unquoted(struct slice value)
{
	return scan_type(value) == SCAN_STRING ? slice_head(slice_skip(value, 1), value.len - 2)
	                                       : NO_SLICE;
}

bool
agent_of_entry(struct slice entry, char out[AGENT_ID_SIZE])
{
	static const char *const ids[] = { "agentId", "effectiveAgentId" };
	static const char *const keys[] = { "sessionKey", "key" };
	static const char *const inner[] = { "job", "task", "session", "request", "suggestion" };

	for (size_t i = 0; i < COUNT(ids); i++) {
		if (agent_of_id(scan_plain(scan_get(entry, ids[i])), out) == NAMES_AGENT)
			return true;
	}
	for (size_t i = 0; i < COUNT(keys); i++) {
		if (agent_of_session(unquoted(scan_get(entry, keys[i])), out) == NAMES_AGENT)
			return true;
	}
	for (size_t i = 0; i < COUNT(inner); i++) {
		struct slice part = scan_get(entry, inner[i]);

		if (scan_type(part) == SCAN_OBJECT && agent_of_entry(part, out))
			return true;
	}
	return false;
}
