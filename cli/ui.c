#include <stdio.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/json_path.h"
#include "cli/qr.h"
#include "cli/token/order.h"

/* A code that wraps cannot be scanned. */
static void
show_code(const char *link)
{
	autobuf struct buf picture = { 0 };
	bool terminal = isatty(STDERR_FILENO);
	size_t width = qr_draw(&picture, link, terminal);
	struct winsize window = { 0 };

	if (terminal && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
	    window.ws_col < width)
		cli_say("Its QR code needs %zu columns: widen the terminal, or use --device, whose "
		        "code is small.",
		        width);
	else if (width == 0)
		cli_say("The link is too long for a QR code; that of --device is short.");
	else
		fputs(buf_str(&picture), stderr);
}

static void
explain(const json_t *minted)
{
	const char *device = json_get_str(minted, "device");

	if (!device) {
		cli_say("It works until %s. To stay signed in, add --device NAME.",
		        json_get_str(minted, "expiresAt"));
		return;
	}
	if (json_get_str(minted, "setupCode"))
		cli_say("Scan or paste it in the app within 15 minutes, and approve the pairing "
		        "that it "
		        "asks for. It works in one app, as \"%s\", until %s.",
		        device, json_get_str(minted, "expiresAt"));
	else
		cli_say(
		    "Open it within 15 minutes. It works in one browser, which stays signed in as "
		    "\"%s\" until %s.",
		    device, json_get_str(minted, "expiresAt"));
	cli_say("To sign it out: gatelatch token revoke %s", json_get_str(minted, "id"));
}

/* The apps take either token, and `openclaw node run --pair` the second. */
static void
add_setup_code(json_t *minted)
{
	const char *link = json_get_str(minted, "link");
	const char *host = strstr(link, "://") + strlen("://");
	autofree char *url =
	    xasprintf("ws%.*s", (int)(host + strcspn(host, "/") - link) - 4, link + 4);
	CLEANUP(buf_wipe) struct buf fields = { 0 };
	CLEANUP(buf_wipe) struct buf code = { 0 };

	buf_putc(&fields, '{');
	emit_str(&fields, "url", url);
	emit_str(&fields, "token", json_get_str(minted, "token"));
	emit_str(&fields, "bootstrapToken", json_get_str(minted, "token"));
	buf_putc(&fields, '}');
	base64url_encode(&code, buf_slice(&fields));
	json_object_set_new(minted, "setupCode", json_text(buf_slice(&code)));
	if (slice_starts(slice_of(host), "127.") || slice_starts(slice_of(host), "[::1]") ||
	    slice_starts(slice_of(host), "localhost"))
		cli_say("Warning: no phone can reach %s; name the listener's public address with "
		        "--url.",
		        url);
}

static bool
run(struct cli *cli, struct error *err)
{
	if (cli_has(cli, "app") && cli_has(cli, "device"))
		return error_as(err, REASON_USAGE,
		                "give --app for an app, or --device for a browser");

	json_t *params = order_params(cli, err);

	if (params && !cli_has(cli, "role") && !cli_has(cli, "scope"))
		json_object_set_new(params, "roles", json_pack("[s]", "operator"));

	if (params && cli_has(cli, "app")) {
		json_t *roles = json_copy(json_object_get(params, "roles")) ?: json_array();

		if (!json_has_str(roles, "node"))
			json_array_append_new(roles, json_string("node"));
		json_object_set_new(params, "roles", roles);
		json_object_set(params, "device", json_array_get(cli_values(cli, "app"), 0));
	}

	json_auto_t *minted = params ? cli_call(cli, "token.link", params, err) : NULL;

	if (!minted)
		return false;
	if (cli_has(cli, "app"))
		add_setup_code(minted);
	if (cli->json) {
		cli_print_json(minted);
	} else {
		const char *text =
		    json_get_str(minted, "setupCode") ?: json_get_str(minted, "link");

		if (!cli_has(cli, "no-qr"))
			show_code(text);
		puts(text);
		fflush(stdout);
		explain(minted);
	}
	order_warn(minted);
	return true;
}

static const struct flag flags[] = {
	ORDER_FLAGS,
	{ "subject", "NAME", "the name in the log; ui by default" },
	{ "device", "NAME", "enrol the browser that opens the link, so that it stays signed in" },
	{ "app", "NAME", "print a setup code for a mobile or desktop app, in place of a link" },
	{ "life", "DURATION", "how long a device stays signed in: 30d by default and at most" },
	{ "ttl", "DURATION", "how long each token lasts: 15m by default, 24h at most" },
	{ "url", "URL", "the listener as the browser sees it, behind a TLS front" },
	{ "no-qr", NULL, "print the link alone" },
	{ 0 },
};

const struct command ui_command = {
	.name = "ui",
	.summary = "Print a link and a QR code that open the Control UI, as operator by default",
	.flags = flags,
	.run = run,
};
