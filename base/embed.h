/* Builds a file of the source tree into the program. */
#pragma once

#include "base/slice.h"

/*
 * EMBED(name, "policies/default.yaml"), at the start of a line, defines name(), which returns
 * the file's bytes. A NUL follows them.
 */
#define EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata." #name ", \"a\"\n" #name "_start:\n"                     \
	        ".incbin \"" path "\"\n" #name "_end:\n.byte 0\n.popsection");                  \
	extern const char name##_start[] __attribute__((visibility("hidden")));                 \
	extern const char name##_end[] __attribute__((visibility("hidden")));                   \
	static struct slice name(void)                                                          \
	{                                                                                       \
		return slice_at(name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start); \
	}
