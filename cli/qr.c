#include "cli/qr.h"

#include <qrencode.h>

#define MARGIN 2
#define WHITE_ON_BLACK "\033[97;40m"
#define PLAIN "\033[0m"

static bool
is_light(const QRcode *code, int x, int y)
{
	if (x < 0 || y < 0 || x >= code->width || y >= code->width)
		return true;
	return (code->data[y * code->width + x] & 1) == 0;
}

size_t
qr_draw(struct buf *out, const char *text, bool colours)
{
	static const char *const blocks[2][2] = { { " ", "▄" }, { "▀", "█" } };
	QRcode *code = QRcode_encodeString8bit(text, 0, QR_ECLEVEL_L);

	if (!code)
		return 0;

	int end = code->width + MARGIN;

	for (int y = -MARGIN; y < end; y += 2) {
		buf_puts(out, colours ? WHITE_ON_BLACK : "");
		for (int x = -MARGIN; x < end; x++)
			buf_puts(out, blocks[is_light(code, x, y)][is_light(code, x, y + 1)]);
		buf_puts(out, colours ? PLAIN "\n" : "\n");
	}
	QRcode_free(code);
	return (size_t)end + MARGIN;
}
