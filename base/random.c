#include "base/random.h"

#include <sys/random.h>

void
random_bytes(void *out, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t got = getrandom((char *)out + done, len - done, 0);
		if (got < 0 && errno != EINTR)
			abort();
		if (got > 0)
			done += got;
	}
}

void
random_name(char *out, size_t size)
{
	static const char letters[] = "0123456789abcdefghjkmnpqrstvwxyz";

	random_bytes(out, size - 1);
	for (size_t i = 0; i < size - 1; i++)
		out[i] = letters[out[i] & 31];
	out[size - 1] = '\0';
}
