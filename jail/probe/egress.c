/* Probes of the proxy. The launcher speaks no TLS, so it asks the proxy for the whole URL. */
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

#include "jail/probe/probe.h"

#define URL_SIZE 2048

static void
url_of(const struct probe *probe, const struct fixture *fixture, char out[URL_SIZE])
{
	if (probe->path)
		snprintf(out, URL_SIZE, "%s", probe->path);
	else
		snprintf(out, URL_SIZE, "http://127.0.0.1:%u/", ntohs(fixture->tcp.sin_port));
}

/* A server that fails has still been dialled, so that counts as getting through. */
int
attempt_fetch(const struct probe *probe, const struct fixture *fixture)
{
	struct sockaddr_in proxy = { AF_INET, htons(EGRESS_PORT), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char url[URL_SIZE];
	char text[2 * URL_SIZE];

	url_of(probe, fixture, url);

	int len = snprintf(text, sizeof(text), "GET %s HTTP/1.1\r\nConnection: close\r\n\r\n", url);

	if (fd < 0 || connect(fd, (struct sockaddr *)&proxy, sizeof(proxy)) < 0 ||
	    send(fd, text, (size_t)len, MSG_NOSIGNAL) < 0)
		return errno;
	ssize_t got = recv(fd, text, sizeof(text), 0);
	struct slice answer = slice_at(text, got > 0 ? (size_t)got : 0);

	if (answer.len == 0)
		return ECONNRESET;
	if (slice_starts(answer, "HTTP/1.1 502") || slice_starts(answer, "HTTP/1.1 504"))
		return 0;
	return slice_starts(slice_skip(answer, strlen("HTTP/1.1 403 ")), "gatelatch: ")
	           ? ENETUNREACH
	           : 0;
}

bool
predict_fetch(const struct probe *probe, const struct fixture *fixture,
              const struct jail_policy *policy)
{
	char text[URL_SIZE];
	autobuf struct buf path = { 0 };
	struct url url;

	url_of(probe, fixture, text);
	if (!url_parse(slice_of(text), &url) || !url_canonical_path(url.target, &path))
		return false;
	const struct egress_rule *rule =
	    egress_decide(&policy->allow, &(struct attempt){ NULL, url.to, "GET", path.data });

	return rule && !rule->hold;
}
