/* JSON is meant to be YAML too, but libyaml refuses or folds a few characters of its strings. */
#pragma once

#include "base/buf.h"

/* If text is JSON, appends YAML with the same values on the same lines, and returns true. */
bool yaml_from_json(struct slice text, struct buf *out);
