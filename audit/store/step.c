#include "audit/store/step.h"

#include "audit/store.h"
#include "base/clock.h"

struct packed {
	enum step_type type;
	uint32_t name_len;
	size_t body_len;
	int64_t time;
};

void
step_add(struct buf *steps, const struct step *step)
{
	struct packed packed = { step->type, (uint32_t)step->name.len, step->body.len, step->time };

	buf_add(steps, slice_at(&packed, sizeof(packed)));
	buf_add(steps, step->name);
	buf_add(steps, step->body);
}

static struct slice
take(struct slice *rest, size_t len)
{
	struct slice taken = slice_head(*rest, len);

	*rest = slice_skip(*rest, len);
	return taken;
}

bool
step_next(struct slice *rest, struct step *step)
{
	struct packed packed;

	if (rest->len < sizeof(packed))
		return false;
	memcpy(&packed, take(rest, sizeof(packed)).ptr, sizeof(packed));
	step->type = packed.type;
	step->time = packed.time;
	step->name = take(rest, packed.name_len);
	step->body = take(rest, packed.body_len);
	return true;
}

void
state_key(struct buf *out, const char *table, struct slice key)
{
	buf_add(out, slice_at(table, strlen(table) + 1));
	buf_add(out, key);
}

void
change_record(struct change *change, const char *kind, struct slice members)
{
	step_add(&change->steps,
	         &(struct step){ STEP_RECORD, clock_now(), slice_of(kind), members });
}

static void
change_state(struct change *change, enum step_type type, const char *table, struct slice key,
             struct slice value)
{
	autobuf struct buf name = { 0 };

	state_key(&name, table, key);
	step_add(&change->steps, &(struct step){ type, 0, buf_slice(&name), value });
}

void
change_put(struct change *change, const char *table, struct slice key, struct slice value)
{
	change_state(change, STEP_PUT, table, key, value);
}

void
change_delete(struct change *change, const char *table, struct slice key)
{
	change_state(change, STEP_DELETE, table, key, NO_SLICE);
}

void
change_free(struct change *change)
{
	buf_free(&change->steps);
}
