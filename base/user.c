#include "base/user.h"

#include <pwd.h>

#include "base/alloc.h"

struct account {
	struct passwd entry;
	char room[4096];
};

static bool
look_up(uid_t uid, struct account *account)
{
	struct passwd *found = NULL;

	getpwuid_r(uid, &account->entry, account->room, sizeof(account->room), &found);
	return found != NULL;
}

char *
user_name(uid_t uid)
{
	struct account account;

	return look_up(uid, &account) ? xstrdup(account.entry.pw_name) : xasprintf("%u", uid);
}

gid_t
user_group(uid_t uid)
{
	struct account account;

	return look_up(uid, &account) ? account.entry.pw_gid : (gid_t)-1;
}
