#include "history/history.h"

#include "base/alloc.h"
#include "history/state.h"

struct history *
history_open(const struct history_env *env, struct error *err)
{
	struct history *history = NEW(struct history);

	history->env = *env;
	history->live = json_object();
	history->listed = json_object();
	history->unsaved = json_object();
	history->writers = json_array();
	history->due = json_object();
	history->answered = json_object();
	history->walking = json_object();
	TAILQ_INIT(&history->claims);
	if (heads_open(history, err) && claims_open(history, err))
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
	json_decref(history->live);
	json_decref(history->listed);
	json_decref(history->unsaved);
	json_decref(history->writers);
	json_decref(history->restoring);
	json_decref(history->due);
	json_decref(history->answered);
	json_decref(history->walking);
	free(history->blind);
	free(history->config_hash);
	free(history->secrets_hash);
	free(history);
}
