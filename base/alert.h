/* How a module tells the operator of something that cannot wait for a look at the log. */
#pragma once

struct alerts {
	/* title and text may leave this machine, so they hold no value of a call's. */
	void (*raise)(void *ctx, const char *title, const char *text);
	void *ctx;
};
