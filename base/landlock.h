/* Landlock, with every right that the running kernel knows. */
#pragma once

#include "base/error.h"

enum grant {
	GRANT_LIST,
	GRANT_READ,
	GRANT_WRITE,
	GRANT_DEVICE,
	GRANT_SOCKET,
	GRANT_MOVE,
};

struct landlock {
	int fd;
	uint64_t handled;
	bool shared;
};

/* 0 where the kernel has no Landlock. */
int landlock_abi(void);

/* The commands of a shared jail are separate domains, yet must reach and signal each other. */
MUST_USE bool landlock_open(struct landlock *rules, int abi, bool loopback, bool shared,
                            struct error *err);
/* The same for a process that may open no TCP connection but to the ports that it is granted. */
MUST_USE bool landlock_open_offline(struct landlock *rules, int abi, struct error *err);
/* Restricts only which files can be executed; GRANT_READ lets them be. */
MUST_USE bool landlock_open_execution(struct landlock *rules, int abi, struct error *err);
/* Before ABI 4 the kernel restricts no port, and this fails. */
bool landlock_grant_port(const struct landlock *rules, uint16_t port);
/* For the file or folder that fd names, and all below it. Sets errno. */
MUST_USE bool landlock_grant(const struct landlock *rules, int fd, enum grant grant);
/* Lets /dev/stdout and its like be opened again, for no more than the stream itself allows. */
void landlock_grant_stream(const struct landlock *rules, int fd);
MUST_USE bool landlock_enforce(const struct landlock *rules, struct error *err);
