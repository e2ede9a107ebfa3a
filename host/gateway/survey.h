/*
 * The owner's programs and settings, as plugin/jail/survey.js finds them for an agent:
 *
 *   places        to be read
 *   covers        for each secret among those, the empty file or folder to lay over it
 *   settings      for the files of git, pip and npm, a copy without their secrets
 *   environment   for the plugin
 */
#pragma once

#include "config/openclaw.h"
#include "host/gateway/setting.h"

/*
 * A new reference: last, if the config asks the same as it did for that. Without a node on PATH,
 * the object is empty. last may be NULL.
 */
MUST_USE json_t *survey_take(const struct setting *setting, const struct openclaw *oc,
                             const char *state, json_t *needs, json_t *last, struct error *err);
