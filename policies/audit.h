/* The policy's `audit` section: how much of what is said goes into the log. */
#pragma once

#include "base/yaml.h"

MUST_USE bool audit_rules_read(size_t *chat_bytes, const struct node *node, struct error *err);
