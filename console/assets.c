/* The page's files, built into the program. */
#include "base/embed.h"
#include "console/private.h"

EMBED(index_html, "console/assets/index.html")
EMBED(icon_svg, "console/assets/icon.svg")
EMBED(theme_css, "console/assets/theme.css")
EMBED(layout_css, "console/assets/layout.css")
EMBED(parts_css, "console/assets/parts.css")
EMBED(main_js, "console/assets/main.js")
EMBED(api_js, "console/assets/api.js")
EMBED(dom_js, "console/assets/dom.js")
EMBED(parts_js, "console/assets/parts.js")
EMBED(passkey_js, "console/assets/passkey.js")
EMBED(live_js, "console/assets/live.js")
EMBED(pages_approvals_js, "console/assets/pages/approvals.js")
EMBED(pages_request_js, "console/assets/pages/request.js")
EMBED(pages_tokens_js, "console/assets/pages/tokens.js")
EMBED(pages_jails_js, "console/assets/pages/jails.js")
EMBED(pages_policy_js, "console/assets/pages/policy.js")
EMBED(pages_audit_js, "console/assets/pages/audit.js")
EMBED(pages_plot_js, "console/assets/pages/plot.js")
EMBED(pages_history_js, "console/assets/pages/history.js")
EMBED(pages_doctor_js, "console/assets/pages/doctor.js")
EMBED(pages_keys_js, "console/assets/pages/keys.js")
EMBED(pages_signin_js, "console/assets/pages/signin.js")

static const struct {
	const char *path;
	struct slice (*bytes)(void);
} assets[] = {
	{ "/", index_html },
	{ "/icon.svg", icon_svg },
	{ "/theme.css", theme_css },
	{ "/layout.css", layout_css },
	{ "/parts.css", parts_css },
	{ "/main.js", main_js },
	{ "/api.js", api_js },
	{ "/dom.js", dom_js },
	{ "/parts.js", parts_js },
	{ "/passkey.js", passkey_js },
	{ "/live.js", live_js },
	{ "/pages/approvals.js", pages_approvals_js },
	{ "/pages/request.js", pages_request_js },
	{ "/pages/tokens.js", pages_tokens_js },
	{ "/pages/jails.js", pages_jails_js },
	{ "/pages/policy.js", pages_policy_js },
	{ "/pages/audit.js", pages_audit_js },
	{ "/pages/plot.js", pages_plot_js },
	{ "/pages/history.js", pages_history_js },
	{ "/pages/doctor.js", pages_doctor_js },
	{ "/pages/keys.js", pages_keys_js },
	{ "/pages/signin.js", pages_signin_js },
};

static const char *
type_of(struct slice path)
{
	if (slice_ends(path, ".js"))
		return "text/javascript; charset=utf-8";
	if (slice_ends(path, ".css"))
		return "text/css; charset=utf-8";
	return slice_ends(path, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

bool
asset_serve(struct http_exchange *exchange, struct slice path)
{
	for (size_t i = 0; i < COUNT(assets); i++) {
		if (slice_is(path, assets[i].path)) {
			reply_body(exchange, 200, type_of(path), assets[i].bytes());
			return true;
		}
	}
	return false;
}
