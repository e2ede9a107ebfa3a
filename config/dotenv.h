/* NAME=value files, such as the .env beside OpenClaw's config. */
#pragma once

#include "base/json.h"

/* A new object of strings. Lines that set nothing are skipped, and a name's last value wins. */
MUST_USE json_t *dotenv_parse(struct slice text);
