#include "base/rpc.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/emit.h"

#define READ_SIZE 65536

/* sun_path is short, so a long path is reached through a descriptor for its folder. */
static bool
reach(int fd, const char *path, bool binding)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	autoclose int folder = -1;

	if (!slice_copy(slice_of(path), address.sun_path, sizeof(address.sun_path))) {
		autofree char *copy = xstrdup(path);
		const char *slash = strrchr(path, '/');
		if ((folder = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
			return false;
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder,
		         slash ? slash + 1 : path);
	}
	if (binding)
		return bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
	return connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

bool
rpc_open(struct rpc *rpc, const char *path, struct error *err)
{
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	*rpc = RPC_CLOSED;
	if (fd >= 0 && reach(fd, path, false)) {
		rpc->fd = take_fd(&fd);
		return true;
	}
	if (errno == ENOENT || errno == ECONNREFUSED)
		return error_as(err, REASON_NO_DAEMON,
		                "no daemon listens at %s; start one with `gatelatch serve`", path);
	if (errno == EACCES)
		return error_set(err, "this user may not open %s; join the socket's group", path);
	return error_sys(err, "cannot connect to %s", path);
}

void
rpc_close(struct rpc *rpc)
{
	cleanup_close(&rpc->fd);
	buf_free(&rpc->in);
	*rpc = RPC_CLOSED;
}

static bool
daemon_left(struct error *err)
{
	return error_as(err, REASON_NO_DAEMON,
	                "the daemon closed the connection before it answered; see its messages");
}

bool
rpc_send(struct rpc *rpc, const char *op, json_t *params, struct error *err)
{
	autobuf struct buf line = { 0 };

	buf_putc(&line, '{');
	emit_str(&line, "op", op);
	if (params) {
		emit_key(&line, "params");
		json_append(&line, params);
		json_decref(params);
	}
	buf_puts(&line, "}\n");
	for (struct slice rest = buf_slice(&line); rest.len > 0;) {
		ssize_t sent = send(rpc->fd, rest.ptr, rest.len, MSG_NOSIGNAL);
		if (sent < 0 && errno != EINTR)
			return daemon_left(err);
		if (sent > 0)
			rest = slice_skip(rest, sent);
	}
	return true;
}

static bool
read_line(struct rpc *rpc, struct slice *line, struct error *err)
{
	for (size_t searched = 0;;) {
		struct slice unread = slice_skip(buf_slice(&rpc->in), rpc->taken);
		const char *end = memchr(unread.ptr + searched, '\n', unread.len - searched);
		if (end) {
			*line = slice_head(unread, end - unread.ptr);
			rpc->taken += line->len + 1;
			return true;
		}
		if ((searched = unread.len) > RPC_MAX_LINE)
			return error_set(err, "the daemon's answer is too long");
		buf_consume(&rpc->in, rpc->taken);
		rpc->taken = 0;
		ssize_t got = read(rpc->fd, buf_reserve(&rpc->in, READ_SIZE), READ_SIZE);
		if (got == 0 || (got < 0 && errno != EINTR))
			return daemon_left(err);
		if (got > 0)
			buf_grew(&rpc->in, got);
	}
}

static bool
take_item(struct slice line, struct slice *item)
{
	static const char start[] = "{\"item\":";

	*item = slice_skip(slice_head(line, line.len - 1), strlen(start));
	return slice_starts(line, start);
}

static json_t *
read_answer(struct slice line, struct error *err)
{
	json_auto_t *answer = json_parse(line, err);
	if (answer == NULL)
		return NULL;
	json_t *result = json_object_get(answer, "result");
	if (result && json_is_true(json_object_get(answer, "ok")))
		return json_incref(result);
	const json_t *fault = json_object_get(answer, "error");
	const char *message = json_get_str(fault, "message");
	error_as(err, json_get_str(fault, "reason"), "%s",
	         message ? message : "the daemon refused");
	return NULL;
}

json_t *
rpc_receive(struct rpc *rpc, rpc_item_fn *on_item, void *ctx, struct error *err)
{
	struct slice line, item;

	while (read_line(rpc, &line, err)) {
		if (!take_item(line, &item))
			return read_answer(line, err);
		if (on_item && !on_item(ctx, item, err))
			break;
	}
	return NULL;
}

bool
rpc_receive_ready(struct rpc *rpc, rpc_item_fn *on_item, void *ctx, struct error *err)
{
	struct slice line, item;

	do {
		if (!read_line(rpc, &line, err))
			return false;
		if (!take_item(line, &item)) {
			json_auto_t *result = read_answer(line, err);

			return result && daemon_left(err);
		}
		if (!on_item(ctx, item, err))
			return false;
	} while (rpc->taken < rpc->in.len);
	return true;
}

json_t *
rpc_call(struct rpc *rpc, const char *op, json_t *params, struct error *err)
{
	return rpc_send(rpc, op, params, err) ? rpc_receive(rpc, NULL, NULL, err) : NULL;
}

int
rpc_listen(const char *path, struct error *err)
{
	CLEANUP(rpc_close) struct rpc other = RPC_CLOSED;
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (rpc_open(&other, path, NULL)) {
		error_set(err, "another daemon listens at %s; stop it, or use another folder",
		          path);
		return -1;
	}
	unlink(path);
	if (fd < 0 || !reach(fd, path, true) || listen(fd, SOMAXCONN) != 0) {
		error_sys(err, "cannot listen at %s", path);
		return -1;
	}
	return take_fd(&fd);
}

void
rpc_format_item(struct buf *out, struct slice item)
{
	buf_puts(out, "{\"item\":");
	buf_add(out, item);
	buf_puts(out, "}\n");
}
