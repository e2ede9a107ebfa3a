/* Telling people, through the webhooks in gatelatch.yaml. */
#pragma once

#include "base/json.h"
#include "daemon/daemon.h"

/* Opens after the approval queue, whose requests it announces by itself. */
extern const struct service notify_service;

/* All borrowed. It leaves this machine, so it holds a summary and never a value. */
struct notice {
	const char *event; /* such as "drift"; one that config/outputs.c lists */
	const char *title;
	const char *text;
	const char *page; /* what follows "#/" in a link to the console; or NULL */
	bool urgent;
	const json_t *details; /* further members for the generic format; or NULL */
};

/* Queues it for each webhook that wants it. Never blocks, and does nothing without a webhook. */
void notify_send(struct daemon *daemon, const struct notice *notice);
