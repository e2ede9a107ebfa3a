/* The port that clients use in place of the gateway's: it sends each request on to its route. */
#pragma once

#include "base/alert.h"
#include "gateway/gate.h"
#include "privsep/helper.h"

struct listener;

/* Starts the front. Borrows gate. */
MUST_USE struct listener *listener_open(struct gate *gate, struct helpers *helpers,
                                        struct alerts alerts, struct error *err);
void listener_tick(struct listener *listener);
/* After the policy has changed. It also takes a renewed certificate. */
void listener_reload(struct listener *listener);
/* Ends every client. */
void listener_stop(struct listener *listener);
void listener_close(struct listener *listener);

/* ws://HOST:PORT or wss://HOST:PORT, borrowed. */
const char *listener_url(const struct listener *listener);
uint16_t listener_port(const struct listener *listener);
struct relay *listener_relay(const struct listener *listener);
