/* A TCP address as a person writes it, and as the kernel takes it. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"
#include "base/slice.h"

struct endpoint {
	char text[272]; /* HOST:PORT, which also serves as a Host header */
	uint16_t port;  /* 0 lets the kernel choose */
	bool loopback;
	struct sockaddr_storage address;
	socklen_t address_len;
};

/* "127.0.0.1:80", "[::1]:80" or "name:80". Looks the name up, so it may block. */
MUST_USE bool endpoint_parse(struct slice text, struct endpoint *out, struct error *err);
/* The endpoint of a ws:// or http:// URL without a path. */
MUST_USE bool endpoint_parse_url(const char *url, struct endpoint *out, struct error *err);

bool address_is_loopback(const struct sockaddr_storage *address);
