/*
 * The daemon gives up what it will not need: running programs, writing outside its own folders,
 * reading what its config does not lead to, and being read through a core dump or ptrace.
 */
#pragma once

#include "gateway/daemon.h"
#include "policies/config.h"

/* Landlock binds only the calling thread and its later ones, so this opens before any other. */
extern const struct service confine_service;

/* Neither can be undone. */
MUST_USE bool confine_files(const struct config *config, struct error *err);
MUST_USE bool confine_calls(struct error *err);
