/* `jail hold --follow`: a held jail takes on its policy's rules and `idle` as they change. */
#pragma once

#include "jail/launch.h"

enum following {
	FOLLOW_SAME,
	FOLLOW_CHANGED, /* its network has other sockets now */
	FOLLOW_FAILED,  /* the old rules stay */
	FOLLOW_ENDS,    /* the policy asks for what this jail cannot become */
};

/*
 * Reads the policy again. The last two fill in err. Unless asked, it acts only on a text that it
 * has read twice, since an editor may be halfway through writing it.
 */
enum following follow_policy(struct launch *launch, bool asked, struct error *err);
