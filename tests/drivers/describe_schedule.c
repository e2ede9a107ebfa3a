/* Reads lines of {schedule, now}, and answers each with what a preview says: {words, runs}. */
#include <stdio.h>

#include "approvals/preview/schedule.h"

int
main(void)
{
	for (;;) {
		json_auto_t *asked = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
		autobuf struct buf words = { 0 };
		autobuf struct buf runs = { 0 };

		if (!asked)
			return 0;

		bool known = schedule_describe(json_object_get(asked, "schedule"),
		                               json_get_int(asked, "now", 0), &words, &runs);
		json_auto_t *said = json_pack("{ss? ss}", "words", known ? buf_str(&words) : NULL,
		                              "runs", buf_str(&runs));

		if (json_dumpf(said, stdout, 0) != 0 || putchar('\n') == EOF)
			return 1;
	}
}
