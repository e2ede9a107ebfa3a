#include "base/user.h"

#include <pwd.h>

#include "base/alloc.h"

char *
user_name(uid_t uid)
{
	struct passwd entry, *found = NULL;
	char room[4096];

	getpwuid_r(uid, &entry, room, sizeof(room), &found);
	return found ? xstrdup(found->pw_name) : xasprintf("%u", uid);
}
