#include "history/history.h"

#include "base/alloc.h"
#include "history/state.h"

struct history *
history_open(const struct history_env *env, struct error *err)
{
	struct history *history = NEW(struct history);

	history->env = *env;
	history->heads = json_object();
	history->due = json_object();
	history->answered = json_object();
	TAILQ_INIT(&history->claims);
	if (heads_load(history, err) && claims_open(history, err))
		return history;
	history_close(history);
	return NULL;
}

void
history_stop(struct history *history)
{
	history->stopped = true;
}

void
history_close(struct history *history)
{
	if (!history)
		return;
	claims_close(history);
	json_decref(history->heads);
	json_decref(history->due);
	json_decref(history->answered);
	free(history->blind);
	free(history->config_hash);
	free(history);
}
