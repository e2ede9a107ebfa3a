#include "daemon/control/address.h"

#include "base/alloc.h"
#include "config/config.h"

char *
address_of_socket(const struct config *config, const char *bound)
{
	const char *scheme = config->listen.certificate ? "wss" : "ws";

	/* A listener on every address has none of its own. */
	if (strstr(bound, "//0.0.0.0:"))
		return xasprintf("%s://127.0.0.1%s", scheme, strrchr(bound, ':'));
	if (strstr(bound, "//[::]:"))
		return xasprintf("%s://[::1]%s", scheme, strrchr(bound, ':'));
	return xstrdup(bound);
}

static bool
is_under(struct slice url, const char *origin)
{
	struct slice path = slice_skip(url, strlen(origin));

	return slice_is_nocase(slice_head(url, strlen(origin)), origin) &&
	       (path.len == 0 || path.ptr[0] == '/');
}

static bool
is_plain(struct slice url)
{
	for (size_t i = 0; i < url.len; i++) {
		if (url.ptr[i] <= ' ' || url.ptr[i] > '~' || url.ptr[i] == '#' || url.ptr[i] == '?')
			return false;
	}
	return true;
}

bool
address_of_ui(const struct config *config, const char *bound, const char *wanted, const char *root,
              struct buf *out, struct error *err)
{
	const char *const *origins = config->listen.origins;
	autofree char *socket = address_of_socket(config, bound);
	autofree char *own = xasprintf("http%s", &socket[strlen("ws")]);
	struct slice url = slice_of(wanted ?: origins[0] ?: own);
	bool accepted = is_under(url, own);

	for (size_t i = 0; origins[i]; i++)
		accepted = accepted || is_under(url, origins[i]);
	if (!is_plain(url))
		return error_as(err, REASON_USAGE,
		                "give the URL in ASCII, with no query or fragment");
	if (!accepted)
		return error_as(err, REASON_USAGE,
		                "the listener would refuse a browser at %s; add its origin to "
		                "listen.origins and its host to listen.hosts in gatelatch.yaml",
		                wanted);
	url = slice_head(url, url.len - slice_ends(url, "/"));
	buf_add(out, url);
	buf_puts(out, slice_has(slice_skip(url, strlen("https://")), SLICE("/")) ? "/" : root);
	return true;
}
