#pragma once

#include "base/yaml.h"

/* known.yaml, which the caller frees. */
MUST_USE struct node *known_load(void);
