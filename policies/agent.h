/*
 * Which agent an id or a session key means to the gateway. It forgives much ("!main!" is main);
 * these fold case, and call all else that it would mend malformed.
 */
#pragma once

#include "policies/verdict.h"

enum naming {
	NAMES_AGENT,   /* out holds its id */
	NAMES_NOTHING, /* a short session key, which leaves the agent to others */
	NAMES_SHARED,  /* a session that is no one agent's */
	NAMES_MALFORMED,
};

/* Each takes decoded text. */
enum naming agent_of_id(struct slice id, char out[AGENT_ID_SIZE]);
enum naming agent_of_session(struct slice key, char out[AGENT_ID_SIZE]);

/*
 * The agent to whom config.get's answer gives short session keys or jobs that name none.
 * NAMES_SHARED if that is not one agent, or if the answer does not show the config.
 */
enum naming agent_of_config(struct slice answer, char out[AGENT_ID_SIZE]);

/*
 * The agent of an object that the gateway sent, such as a job, a session or an event's payload.
 * False if it names none.
 */
bool agent_of_entry(struct slice entry, char out[AGENT_ID_SIZE]);
