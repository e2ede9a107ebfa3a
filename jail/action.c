#include "jail/action.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

void
action_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vprint(stderr, "gatelatch-jail: ", format, args);
	va_end(args);
}

/* Otherwise one of our own descriptors would take a stream's number, and pass into the jail. */
static bool
fill_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return false;
	return true;
}

static int
help(const struct action *action, const struct options *options)
{
	autobuf struct buf flags = { 0 };

	options_help(options, &flags);
	printf("Usage: gatelatch jail %s [FLAGS]%s\n\n%s\n\nFlags:\n%s", action->name,
	       action->operands, action->summary, buf_str(&flags));
	return 0;
}

/* The keeper wipes main's arguments, so all else reads a copy. */
static char **
copy_words(char **words, size_t count)
{
	char **copy = xcalloc(count + 1, sizeof(*copy));

	for (size_t i = 0; i < count; i++)
		copy[i] = xstrdup(words[i]);
	return copy;
}

static void
cleanup_words(char ***words)
{
	for (size_t i = 0; (*words)[i]; i++)
		free((*words)[i]);
	free(*words);
}

int
action_perform(const struct action *action, int argc, char **argv)
{
	if (!fill_streams())
		return JAIL_NOT_MADE;

	CLEANUP(cleanup_words) char **words = copy_words(&argv[1], (size_t)argc - 1);
	CLEANUP(options_free)
	struct options options = { .verb = action->verb, .request.argv = argv };
	CLEANUP(jail_policy_cleanup) struct jail_policy *policy = NULL;
	struct error err = { 0 };
	int status = action->trouble;

	if (options_parse(&options, words, &err)) {
		if (options.help)
			return help(action, &options);
		options.request.policy = policy = options_policy(&options, &err);
	}
	if (!policy || !action->run(&options, policy, &status, &err))
		action_say("%s", err.text);
	return status;
}
