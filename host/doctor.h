/* Looking for each way round gatelatch that is still open on this host. */
#pragma once

#include "host/site.h"

/*
 * A new report: {version, time, user, openclawConfig, ok, findings: [{id, severity, problem,
 * fix}]}. ok is false if a finding is serious. What could not be checked is a finding too. It
 * blocks, and forks once.
 */
MUST_USE json_t *doctor_examine(const struct site *site, const char *openclaw_config);

/* Gives the report to the daemon, which records it and keeps it for the console. */
MUST_USE bool doctor_submit(const struct site *site, json_t *report, struct error *err);
