/* What the parts of launch_watch share. */
#pragma once

#include <poll.h>

#include "jail/launch.h"

#define NEVER INT64_MAX

struct watch;

/* Returns false when its descriptor is done with. */
typedef bool handler_fn(struct watch *watch, int fd, int events);

struct watch {
	struct launch *launch;
	struct pollfd *fds;
	handler_fn **handlers;
	size_t count;
	int64_t next_tick;
	int64_t next_metering;
	int64_t deadline; /* of resources.seconds */
	int64_t kill_at;
	int64_t idle_at; /* when a held jail's keeper is next asked whether it is alone */
	int64_t boot_by; /* while a VM boots; else NEVER */
	size_t joiners;
	bool begun;
	bool asked_keeper; /* and nobody has joined since */
	bool failed;       /* to restore the jail, as err says */
	struct error *err;
	int64_t hits[CGROUP_RESOURCES];
	bool follow_failed;
	bool disk_full;
	bool told_to_end;
	bool suspending;
	struct message verdict; /* the end, as a VM has told it; else zeroed */
	struct message *ended;
	bool done;
};

/* loop.c */
void watch_add(struct watch *watch, int fd, handler_fn *handler);
void watch_forget(struct watch *watch, handler_fn *handler);
handler_fn watch_on_keeper;
/* Once the command is about to run, or a held jail can be joined. */
void watch_begin(struct watch *watch);
/* Starts a jail that has just been made. */
void watch_jail(struct watch *watch);

/* signals.c */
/* A command in a VM has its keeper in the guest. The one here can still kill and wake the VM. */
void watch_order(const struct watch *watch, enum message_type type, int value);
void watch_end_jail(struct watch *watch);
handler_fn watch_on_signal;
/* They stay blocked to the end, so that neither a late one nor SIGPIPE costs the exit's record. */
int watch_catch_signals(void);

/* hits.c */
void watch_hit(struct watch *watch, enum resource resource, int64_t times);
void watch_blocked(struct watch *watch, const char *name);
void watch_look_for_hits(struct watch *watch);
void watch_meter_memory(struct watch *watch);
/* An rlimit shows only in the signal that it sends, and a shell passes that on as a status. */
void watch_note_last_hits(struct watch *watch);
handler_fn watch_on_call;
handler_fn watch_on_inherited_call;

/* network.c */
handler_fn watch_on_ssh_agent;
void watch_network(struct watch *watch);
/* False if the jail does not follow its policy, or is ending. */
bool watch_follow(struct watch *watch, bool asked);

/* hold.c */
void watch_put_off_release(struct watch *watch);
/* When a keeper has said that it is alone, unless a command has joined since it was asked. */
void watch_release(struct watch *watch);
handler_fn watch_on_joiner;
handler_fn watch_on_listener;
handler_fn watch_on_stdin;

/* guest.c */
/* In a VM's guest, whose launcher on the host does the recording. */
void watch_tell_host(const struct watch *watch, const struct message *message);
/* Ends what stands for the command here. A VM that fails once it has started counts as killed. */
void watch_conclude(struct watch *watch, const struct message *end);
handler_fn watch_on_guest;
/* In a VM's guest. */
handler_fn watch_on_host;
