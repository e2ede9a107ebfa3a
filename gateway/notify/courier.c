/* Delivers one webhook's messages in order, with retries. */
#include <time.h>

#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/thread.h"
#include "gateway/notify/post.h"
#include "gateway/notify/webhook.h"

#define MAX_QUEUED 256
#define FIRST_PAUSE_MS 500
#define MAX_PAUSE_MS MINUTE_MS
#define GIVE_UP_MS HOUR_MS

struct courier {
	const struct webhook *webhook;
	struct store *store;
	struct poster *poster;
	pthread_t thread;
	atomic_bool stop;

	pthread_mutex_t mutex; /* guards the rest */
	pthread_cond_t wake;
	STAILQ_HEAD(, message) queue;
	size_t queued;
};

static void
give_up(const struct courier *courier, struct message *message, const char *why)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", "undelivered");
	emit_str(&members, "notice", message->event);
	emit_str(&members, "host", courier->webhook->host);
	emit_str(&members, "reason", why);
	store_append(courier->store, "notification", buf_slice(&members));
	daemon_warn("the webhook at %s did not get a notice of %s: %s", courier->webhook->host,
	            message->event, why);
}

/* The HTTP status, or 0. Unless it is a success, err says what went wrong. */
static int
attempt(struct courier *courier, const struct message *message, struct error *err)
{
	const struct webhook *webhook = courier->webhook;
	CLEANUP(buf_wipe) struct buf headers = { 0 };

	buf_add(&headers, buf_slice(&message->headers));
	message_sign(&headers, message, buf_slice(&webhook->key));
	if (webhook->token.len > 0)
		buf_printf(&headers, "Authorization: Bearer %s\n", buf_str(&webhook->token));

	int status = poster_post(courier->poster, webhook->url, buf_slice(&headers),
	                         buf_slice(&message->body), &courier->stop, err);

	if (status != 0)
		error_set(err, "it answered with HTTP %d", status);
	return status;
}

static void
pause_for(struct courier *courier, int64_t ms)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	ms += until.tv_nsec / 1000000;
	until.tv_sec += ms / SECOND_MS;
	until.tv_nsec = ms % SECOND_MS * 1000000;
	pthread_mutex_lock(&courier->mutex);
	while (!courier->stop && pthread_cond_clockwait(&courier->wake, &courier->mutex,
	                                                CLOCK_MONOTONIC, &until) == 0)
		continue;
	pthread_mutex_unlock(&courier->mutex);
}

static void
deliver(struct courier *courier, struct message *message)
{
	struct error err = { .text = "gatelatch stopped" };

	for (int64_t pause = FIRST_PAUSE_MS; !courier->stop;
	     pause *= pause < MAX_PAUSE_MS ? 2 : 1) {
		int status = attempt(courier, message, &err);
		bool passing = status == 0 || status == 408 || status == 429 || status >= 500;

		if (status / 100 == 2)
			return;
		if (!passing || clock_steady() - message->queued > GIVE_UP_MS)
			break;
		if (pause == FIRST_PAUSE_MS && !courier->stop)
			daemon_warn("the webhook at %s failed, and will be tried again: %s",
			            courier->webhook->host, err.text);
		pause_for(courier, pause);
	}
	give_up(courier, message, err.text);
}

/* NULL once it has been stopped and nothing is left. */
static struct message *
take(struct courier *courier)
{
	pthread_mutex_lock(&courier->mutex);
	while (!courier->stop && STAILQ_EMPTY(&courier->queue))
		pthread_cond_wait(&courier->wake, &courier->mutex);

	struct message *message = STAILQ_FIRST(&courier->queue);

	if (message) {
		STAILQ_REMOVE_HEAD(&courier->queue, link);
		courier->queued--;
	}
	pthread_mutex_unlock(&courier->mutex);
	return message;
}

static void *
run(void *ctx)
{
	for (struct message *message = take(ctx); message; message = take(ctx)) {
		deliver(ctx, message);
		message_free(message);
	}
	return NULL;
}

void
courier_post(struct courier *courier, struct message *message)
{
	pthread_mutex_lock(&courier->mutex);

	bool room = courier->queued < MAX_QUEUED;

	if (room) {
		STAILQ_INSERT_TAIL(&courier->queue, message, link);
		courier->queued++;
		pthread_cond_signal(&courier->wake);
	}
	pthread_mutex_unlock(&courier->mutex);
	if (room)
		return;
	give_up(courier, message, "too many are waiting for it already");
	message_free(message);
}

struct courier *
courier_start(const struct webhook *webhook, struct store *store, struct error *err)
{
	autofree struct courier *courier = NEW(struct courier);

	courier->webhook = webhook;
	courier->store = store;
	courier->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	courier->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	STAILQ_INIT(&courier->queue);
	courier->poster = poster_open(err);
	if (courier->poster && thread_start(&courier->thread, "webhook", run, courier, err))
		return TAKE(courier);
	poster_close(courier->poster);
	return NULL;
}

void
courier_stop(struct courier *courier)
{
	if (!courier)
		return;
	pthread_mutex_lock(&courier->mutex);
	courier->stop = true;
	pthread_cond_signal(&courier->wake);
	pthread_mutex_unlock(&courier->mutex);
	pthread_join(courier->thread, NULL);
	poster_close(courier->poster);
	free(courier);
}
