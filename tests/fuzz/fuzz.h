/* What the fuzz targets share. A target checks what must hold, beyond the absence of a crash. */
#pragma once

#include <assert.h>

#include "base/json.h"

struct target {
	const char *name;
	void (*run)(struct slice input);
};

/* Each ends with a zeroed entry. */
extern const struct target text_targets[], wire_targets[], policy_targets[], state_targets[],
    row_targets[], egress_targets[], helper_targets[], stranger_targets[], vm_targets[];

/* Declares planted_NAME, which the linker puts in place of NAME; CMakeLists.txt must list it. */
#define PLANTED(name)                                             \
	__typeof__(name) planted_##name __asm__("__wrap_" #name), \
	    real_##name __asm__("__real_" #name)

/* Made on first use, and kept. The home has a store and keys. */
const char *fuzz_home(void);
struct store *fuzz_store(void);
struct redactor *fuzz_redactor(void);
const struct policy *fuzz_shipped(void);

/* Takes a line off an input that has several parts. Empty once there are no more. */
struct slice take_line(struct slice *rest);
/* Whether scan_check passes it. */
bool is_json(struct slice text);
/* Whether a terminal would only print it. */
bool is_inert(struct slice text);
