/* Reading the process's environment. */
#pragma once

#include <stdlib.h>

/* NULL if the variable is unset or empty. */
static inline const char *
env_value(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}
