/* gatelatch-enrol HOME NAME API-ROOT: what `gatelatch telegram setup` becomes. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "config/config.h"
#include "notify/sender/telegram.h"

#define MAX_TOKEN 4096
#define PATIENCE_MS (10 * MINUTE_MS)

struct enrolment {
	const struct config *config;
	const char *name;
	const char *api_root;
	struct buf token;
	char code[11];
	int64_t person; /* 0 until the code has come */
};

static void PRINTF(1, 2) say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vprint(stderr, "", format, args);
	va_end(args);
}

static bool
check_config(const struct config *config, struct error *err)
{
	struct stat home;

	if (config->telegram.node)
		return node_error(
		    config->telegram.node, err,
		    "a bot is set up already; it tells a further approver their id when "
		    "they send it /start, and you add that under `approvers` here");
	return (stat(config->home, &home) == 0 && home.st_uid == geteuid()) ||
	       error_set(err, "%s is another user's; run this as the daemon's user", config->home);
}

static bool
read_token(struct buf *token, struct error *err)
{
	if (!isatty(STDIN_FILENO))
		return file_read_text("/dev/stdin", MAX_TOKEN, token, err);
	say("In Telegram, send /newbot to @BotFather. This bot is gatelatch's, not the agent's.");
	buf_puts(token, getpass("Paste its token: ") ?: "");
	return true;
}

static void
on_heard(void *ctx, json_t *heard)
{
	struct enrolment *enrolment = ctx;

	if (enrolment->person == 0 && json_is_true(json_object_get(heard, "direct")) &&
	    slice_has(slice_of(json_get_str(heard, "text")), slice_of(enrolment->code)))
		enrolment->person = json_get_int(heard, "from", 0);
}

static bool
await_code(struct enrolment *enrolment, const char *url, struct error *err)
{
	struct telegram bot = { url, on_heard, enrolment };
	autofree char *name = telegram_name(&bot, err);
	json_auto_t *listen = json_pack("{sb}", "listen", true);
	int64_t end = clock_steady() + PATIENCE_MS;

	if (!name)
		return false;
	random_name(enrolment->code, sizeof(enrolment->code));
	say("On the phone of %s, send %s to @%s, or open https://t.me/%s?start=%s", enrolment->name,
	    enrolment->code, name, name, enrolment->code);
	while (enrolment->person == 0) {
		json_auto_t *outcome = telegram_do(&bot, listen, NO_SLICE);

		if (json_get_int(outcome, "status", 0) != 200)
			return error_set(err,
			                 "cannot listen to @%s: %s; nothing else may use that bot",
			                 name, json_get_str(outcome, "problem") ?: "it is refused");
		if (enrolment->person == 0 && clock_steady() > end)
			return error_set(err,
			                 "the code did not arrive in ten minutes; run this again");
	}
	return true;
}

static bool
save(const struct enrolment *enrolment, struct error *err)
{
	const char *home = enrolment->config->home;
	autofree char *token_file = path_join(home, TELEGRAM_TOKEN_FILE);
	autobuf struct buf section = { 0 };
	autobuf struct buf text = { 0 };

	buf_puts(&section, "\n# gatelatch's own bot, and the Telegram users who may approve.\n"
	                   "telegram:\n  tokenFile: " TELEGRAM_TOKEN_FILE "\n  apiRoot: ");
	emit_quoted(&section, slice_of(enrolment->api_root));
	buf_printf(&section, "\n  approvers:\n    \"%lld\": ", (long long)enrolment->person);
	emit_quoted(&section, slice_of(enrolment->name));
	buf_putc(&section, '\n');
	if (!file_replace(token_file, slice_trim(buf_slice(&enrolment->token)), 0600, err))
		return false;

	bool saved = config_text(home, &text, err);

	buf_add(&text, buf_slice(&section));
	if (saved && config_save(home, buf_slice(&text), err))
		return true;
	fputs(buf_str(&section), stdout);
	return error_wrap(err, "add the lines above to " CONFIG_FILE " yourself");
}

static bool
enrol(char **argv, struct error *err)
{
	CLEANUP(config_cleanup) struct config *config = config_load(argv[1], err);
	struct enrolment enrolment = { config, argv[2], argv[3] };
	CLEANUP(buf_wipe) struct buf url = { 0 };
	bool ok = config && check_config(config, err) && read_token(&enrolment.token, err) &&
	          telegram_url(&url, enrolment.api_root, buf_slice(&enrolment.token),
	                       &config->upstream.secret, &config->credentials, err) &&
	          await_code(&enrolment, buf_str(&url), err) && save(&enrolment, err);

	buf_wipe(&enrolment.token);
	if (ok)
		say("Telegram user %lld votes as %s. Restart the daemon, and the bot will answer.",
		    (long long)enrolment.person, enrolment.name);
	return ok;
}

int
main(int argc, char **argv)
{
	struct error err;

	if (argc != 4)
		error_as(&err, REASON_USAGE, "run `gatelatch telegram setup`");
	else if (enrol(argv, &err))
		return 0;
	say("gatelatch: %s", err.text);
	return strcmp(err.reason, REASON_USAGE) == 0 || strcmp(err.reason, REASON_CONFIG) == 0 ? 2
	                                                                                       : 1;
}
