/* Where the gateway serves the Control UI: gateway.controlUi.basePath, as it was at its start. */
#include <stdio.h>

#include "base/scan.h"
#include "gateway/upstream/inner.h"

#define SEGMENT_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

/* It goes into a request line, a redirect and a cookie as it is. */
static bool
is_plain(const char *root)
{
	return strspn(root, SEGMENT_CHARS "/") == strlen(root) && !strstr(root, "//") &&
	       !strstr(root, "/./") && !strstr(root, "/../");
}

void
ui_root_take(struct upstream *upstream, struct slice snapshot)
{
	struct slice settings = scan_get(scan_get(snapshot, "config"), "gateway");
	autobuf struct buf written = { 0 };
	autobuf struct buf root = { 0 };

	/* With an invalid file the gateway shows an empty config, and runs on the last good one. */
	if (scan_type(scan_get(snapshot, "valid")) != SCAN_TRUE)
		return;
	(void)scan_string(scan_get(scan_get(settings, "controlUi"), "basePath"), &written);

	struct slice base = slice_trim(buf_slice(&written));

	buf_puts(&root, slice_starts(base, "/") ? "" : "/");
	buf_add(&root, base);
	buf_puts(&root, slice_ends(buf_slice(&root), "/") ? "" : "/");
	if (root.len >= sizeof(upstream->ui_root) || !is_plain(root.data))
		daemon_say(
		    "the Control UI cannot be served; make gateway.controlUi.basePath a path "
		    "of at most %d letters, digits and -._~/, such as /claw",
		    UI_ROOT_SIZE - 3);
	else
		snprintf(upstream->ui_root, sizeof(upstream->ui_root), "%s", root.data);
}

const char *
upstream_ui_root(const struct upstream *upstream)
{
	return upstream->ui_root[0] ? upstream->ui_root : "/";
}
