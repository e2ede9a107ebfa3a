/* Text that someone else wrote: decoding it, matching it, and showing it safely. */
#pragma once

#include <stdio.h>

#include "base/buf.h"

/* The length of the valid UTF-8 sequence that starts s, or 0. */
size_t utf8_decode(struct slice s, uint32_t *point);
/* Under another symbol, since a static jansson has one of this name. */
void utf8_encode(struct buf *out, uint32_t point) __asm__("text_utf8_encode");
bool utf8_valid(struct slice s);

bool utf16_is_surrogate(uint32_t unit);
/* Turns *point, a high surrogate, into the pair's code point. False if the two are no pair. */
MUST_USE bool utf16_join(uint32_t *point, uint32_t low);

/*
 * Appends text with every control, invisible, bidirectional and tag character spelt out, as in
 * <U+202E>, and bad bytes as <0xFF>. Accents, CJK and emoji stay as they are. text_show keeps
 * to one line; text_show_lines lets newlines and tabs through.
 */
void text_show(struct buf *out, struct slice text);
void text_show_lines(struct buf *out, struct slice text);
/* Prints prefix, and text_show of a formatted message, as one line. */
void text_vprint(FILE *out, const char *prefix, const char *format, va_list args) PRINTF(3, 0);

/* Cuts valid text that is over limit bytes, between characters, and then appends mark. */
void text_clip(struct buf *text, size_t limit, const char *mark);

/* Whether text has at least one byte, and only ASCII letters, digits and those of others. */
bool text_is_word(struct slice text, const char *others);
/* Whether word is one of words, which have a space between them. */
bool text_is_among(struct slice word, const char *words);
/* Whether all of text fits a pattern in which '*' stands for any run of bytes. */
bool text_match(struct slice pattern, struct slice text);
/* patterns ends with NULL. */
bool text_match_any(const char *const *patterns, struct slice text);

/* Finds what a misspelt word was meant to be: set word, offer each name, then read best. */
struct nearest {
	struct slice word;
	const char *best; /* NULL while nothing is close */
	size_t distance;
};

void nearest_offer(struct nearest *n, const char *name);
