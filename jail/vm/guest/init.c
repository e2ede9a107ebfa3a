#include "jail/vm/guest/init.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "jail/vm/guest/network.h"
#include "jail/vm/guest/session.h"

#define PORT "/dev/vport0p1"
#define SYSTEM_STREAM 0

struct view {
	uint32_t name;
	uint32_t stream;
};

struct init {
	struct mux mux;
	struct guest_network network;
	struct view *views;
	size_t view_count;
};

static void
must(bool done, const char *what)
{
	if (done)
		return;
	fprintf(stderr, "the guest cannot %s: %s\n", what, strerror(errno));
	tcdrain(STDERR_FILENO);
	reboot(RB_AUTOBOOT);
}

/* Their names sort in the order that they need each other. */
static void
load_modules(void)
{
	CLEANUP(globfree) glob_t found = { 0 };

	glob("/*.ko", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		autoclose int fd = open(found.gl_pathv[i], O_RDONLY);

		must(syscall(SYS_finit_module, fd, "", 0) == 0, "load a module");
	}
}

/* The driver hears of the port, and then that the host is there, a moment after it is loaded. */
static int
open_port(void)
{
	struct pollfd port = { -1, POLLOUT };

	while (port.fd < 0 || poll(&port, 1, 0) < 1 || port.revents != POLLOUT) {
		usleep(500);
		if (port.fd < 0)
			port.fd = open(PORT, O_RDWR | O_NONBLOCK);
	}
	return port.fd;
}

/*
 * A detached mount, or -1. A device that is mounted already gives the same filesystem again, until
 * the last mount of that has gone.
 */
static int
mount_fuse(int device)
{
	autofree char *number = xasprintf("%d", device);
	const char *options[][2] = {
		{ "fd", number }, { "rootmode", "40000" }, { "user_id", "0" }, { "group_id", "0" }
	};
	autoclose int context = fsopen("fuse", 0);

	for (size_t i = 0; i < COUNT(options); i++)
		if (fsconfig(context, FSCONFIG_SET_STRING, options[i][0], options[i][1], 0) < 0)
			return -1;
	if (fsconfig(context, FSCONFIG_SET_FLAG, "allow_other", NULL, 0) < 0 ||
	    fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context, 0, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
}

static int
mount_new(struct init *init, uint32_t stream)
{
	autoclose int device = open("/dev/fuse", O_RDWR);
	int mounted = mount_fuse(device);

	mux_add(&init->mux, stream, mounted < 0 ? -1 : take_fd(&device), true);
	return mounted;
}

static int
mount_again(const struct init *init, uint32_t stream)
{
	const struct mux_stream *served = mux_find(&init->mux, stream);

	return served ? mount_fuse(served->fd) : -1;
}

/* A view of that name which is still in use is shared, and the new server is not needed. */
static int
mount_view(struct init *init, struct view view)
{
	int mounted = -1;

	for (size_t i = init->view_count; i-- > 0;)
		if (!mux_find(&init->mux, init->views[i].stream))
			init->views[i] = init->views[--init->view_count];
		else if (mounted < 0 && init->views[i].name == view.name)
			mounted = mount_again(init, init->views[i].stream);
	if (mounted >= 0 || !view.name) {
		mux_add(&init->mux, view.stream, -1, false);
		return mounted;
	}
	init->views = xreallocarray(init->views, init->view_count + 1, sizeof(*init->views));
	init->views[init->view_count++] = view;
	return mount_new(init, view.stream);
}

static int
open_stream(struct init *init, uint32_t number)
{
	int ends[2] = { -1, -1 };

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	mux_add(&init->mux, number, ends[0], false);
	return ends[1];
}

/* If it cannot start, the end of its streams tells the client. */
static void
start_session(struct init *init, uint32_t first, uint32_t name)
{
	autoclose int control = open_stream(init, first + SESSION_CONTROL);
	autoclose int input = open_stream(init, first + SESSION_INPUT);
	autoclose int system = mount_again(init, SYSTEM_STREAM);
	autoclose int view = mount_view(init, (struct view){ name, first + SESSION_VIEW });

	if (fork() == 0)
		session_main(control, input, system, view);
}

/* Small differences are left alone, so that the clock does not step back at each command. */
static void
set_clock(struct timespec host, bool always)
{
	if (always || llabs(time(NULL) - host.tv_sec) > 1)
		clock_settime(CLOCK_REALTIME, &host);
}

static void
on_frame(struct mux *mux, struct frame frame, struct slice payload)
{
	struct init *init = CONTAINER(mux, struct init, mux);
	struct arrival arrival;

	if (frame.kind == FRAME_PLACES)
		guest_network_listen(&init->network, payload);
	else if (frame.kind == FRAME_DNS)
		guest_network_answer(&init->network, payload);
	else if (frame_payload(payload, &arrival, sizeof(arrival)))
		set_clock(arrival.now, frame.kind == FRAME_SYSTEM);
	if (frame.kind == FRAME_SYSTEM)
		must(mount_new(init, SYSTEM_STREAM) >= 0, "mount the host's files");
	if (frame.kind == FRAME_SESSION && frame_payload(payload, &arrival, sizeof(arrival)))
		start_session(init, frame.number, arrival.view);
}

void
init_main(void)
{
	static struct init init = { .mux.on_frame = on_frame };

	signal(SIGCHLD, SIG_IGN);
	umask(0);
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0 &&
	         mount("dev", "/dev", "devtmpfs", 0, NULL) == 0 && mkdir(VM_VIEW, 0755) == 0 &&
	         mkdir("/dev/pts", 0755) == 0 && mount("pts", "/dev/pts", "devpts", 0, NULL) == 0,
	     "make /dev");
	load_modules();
	init.mux.port = open_port();
	guest_network_init(&init.network, &init.mux);
	mux_send(&init.mux, FRAME_HELLO, 0, NO_SLICE);
	for (;;)
		must(guest_network_turn(&init.network), "reach the host");
}
