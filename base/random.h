/* Randomness from the kernel. */
#pragma once

#include "base/attr.h"

void random_bytes(void *out, size_t len);

/* Fills out with size - 1 characters, of five bits each, that are hard to misread, and a NUL. */
void random_name(char *out, size_t size);
