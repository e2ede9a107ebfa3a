#include "jail/egress/names.h"

#include <arpa/nameser.h>
#include <resolv.h>

/* After the network's address and the jail's own, and before the one for broadcasts. */
#define FIRST (IP_MADE_UP + 2)
#define MAX_NAMES ((1U << (32 - NAMES_BITS)) - 3)
#define LIFE_S 60

static struct ip
from_number(uint32_t address)
{
	return ip_of_socket(&(union ip_socket){ .v4 = { AF_INET, 0, { htonl(address) } } }, NULL);
}

static uint32_t
to_number(struct ip ip)
{
	union ip_socket address;

	ip_to_socket(ip, 0, &address);
	return ip_is_v4(ip) ? ntohl(address.v4.sin_addr.s_addr) : 0;
}

void
names_free(struct names *names)
{
	json_decref(names->numbers);
	json_decref(names->names);
}

struct ip
names_base(void)
{
	return from_number(FIRST - 1);
}

static bool
is_named_by(const struct egress_rules *rules, const char *name)
{
	for (size_t i = 0; i < rules->count; i++)
		if (strcmp(rules->items[i].host, name) == 0)
			return true;
	return false;
}

static size_t
free_number(struct names *names, const struct egress_rules *rules)
{
	if (json_array_size(names->names) < MAX_NAMES) {
		json_array_append_new(names->names, json_null());
		return json_array_size(names->names) - 1;
	}
	for (;;) {
		size_t number = names->next++ % MAX_NAMES;
		const char *old = json_string_value(json_array_get(names->names, number));

		if (!is_named_by(rules, old)) {
			json_object_del(names->numbers, old);
			return number;
		}
	}
}

struct ip
names_address(struct names *names, const struct egress_rules *rules, const char *name)
{
	if (strcmp(name, "localhost") == 0)
		return from_number(INADDR_LOOPBACK);
	if (!names->names)
		*names = (struct names){ json_object(), json_array() };
	if (!json_object_get(names->numbers, name)) {
		size_t number = free_number(names, rules);

		json_array_set_new(names->names, number, json_string(name));
		json_object_set_new(names->numbers, name, json_integer((json_int_t)number));
	}
	return from_number(FIRST + (uint32_t)json_get_int(names->numbers, name, 0));
}

const char *
names_find(const struct names *names, struct ip ip)
{
	return json_string_value(json_array_get(names->names, to_number(ip) - FIRST));
}

struct question {
	struct slice bytes;
	struct destination to;
	bool names_host;
	uint16_t type, class;
};

static bool
read_question(struct slice query, struct question *question)
{
	const unsigned char *start = (const unsigned char *)query.ptr;
	const unsigned char *at = &start[NS_HFIXEDSZ];
	char name[NS_MAXDNAME];
	int len = dn_expand(start, &start[query.len], at, name, sizeof(name));

	if (len < 0 || query.len - NS_HFIXEDSZ < (size_t)len + NS_QFIXEDSZ)
		return false;
	question->bytes = slice_at(at, (size_t)len + NS_QFIXEDSZ);
	question->names_host =
	    destination_set_host(&question->to, slice_of(name)) && !question->to.literal;
	at += len;
	NS_GET16(question->type, at);
	NS_GET16(question->class, at);
	return true;
}

/* Records of other types would have to be looked up, and to say that there are none would lie. */
static unsigned
outcome_of(const struct question *question)
{
	if (question->class != ns_c_in || (question->type != ns_t_a && question->type != ns_t_aaaa))
		return ns_r_refused;
	return question->names_host ? ns_r_noerror : ns_r_nxdomain;
}

static void
add_record(struct buf *out, struct ip ip)
{
	unsigned char record[NS_INT16SZ + NS_RRFIXEDSZ + NS_INADDRSZ], *at = record;

	NS_PUT16(NS_CMPRSFLGS << 8 | NS_HFIXEDSZ, at); /* the question's name */
	NS_PUT16(ns_t_a, at);
	NS_PUT16(ns_c_in, at);
	NS_PUT32(LIFE_S, at);
	NS_PUT16(NS_INADDRSZ, at);
	NS_PUT32(to_number(ip), at);
	buf_add(out, slice_at(record, sizeof(record)));
}

bool
names_answer(struct names *names, const struct egress_rules *rules, struct slice query,
             struct buf *out)
{
	struct question question = { 0 };
	HEADER asked;

	if (query.len < sizeof(asked))
		return false;
	memcpy(&asked, query.ptr, sizeof(asked));
	if (asked.qr || asked.opcode != ns_o_query || asked.qdcount != htons(1) ||
	    !read_question(query, &question))
		return false;

	HEADER answer = { .id = asked.id, .qr = 1, .rd = asked.rd, .ra = 1, .qdcount = htons(1) };

	answer.rcode = outcome_of(&question) & 0xf;
	answer.ancount = htons(answer.rcode == ns_r_noerror && question.type == ns_t_a);
	buf_add(out, slice_at(&answer, sizeof(answer)));
	buf_add(out, question.bytes);
	if (answer.ancount)
		add_record(out, names_address(names, rules, question.to.host));
	return true;
}
