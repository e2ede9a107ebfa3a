#include "daemon/supervisor/systemd.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/slice.h"

int
systemd_open(void)
{
	struct slice name = slice_of(getenv("NOTIFY_SOCKET"));
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (name.len == 0 || !slice_copy(name, address.sun_path, sizeof(address.sun_path)))
		return -1;
	if (address.sun_path[0] == '@')
		address.sun_path[0] = '\0';
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t len = offsetof(struct sockaddr_un, sun_path) + name.len;
	return fd >= 0 && connect(fd, (struct sockaddr *)&address, len) == 0 ? take_fd(&fd) : -1;
}

void
systemd_tell(int fd, const char *state)
{
	if (fd >= 0)
		send(fd, state, strlen(state), MSG_NOSIGNAL | MSG_DONTWAIT);
}
