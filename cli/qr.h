/* QR codes for a terminal. */
#pragma once

#include "base/buf.h"

/*
 * Appends text as lines of half blocks, where ink is a light module. With colours, the code reads
 * the same on any theme. Returns its width in columns; 0 if text is too long.
 */
size_t qr_draw(struct buf *out, const char *text, bool colours);
