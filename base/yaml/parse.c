/* From libyaml's events to a tree of nodes. */
#include "base/yaml.h"

#include <yaml.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/yaml/json.h"

#define MAX_FILE ((size_t)4 << 20)
#define MAX_DEPTH 32
#define MAX_KEYS 4096

struct reader {
	yaml_parser_t parser;
	yaml_event_t event;
	struct slice text;
	struct node here; /* the file and line of the event, for errors */
	struct error *err;
};

static unsigned
line_at(struct slice text, size_t offset)
{
	unsigned line = 1;

	for (size_t i = 0; i < offset && i < text.len; i++)
		line += text.ptr[i] == '\n';
	return line;
}

static bool
syntax_error(struct reader *r)
{
	const yaml_parser_t *parser = &r->parser;
	const char *problem = parser->problem ? parser->problem : "it cannot be read";
	struct slice rest = r->text;
	struct slice line = NO_SLICE;

	if (parser->error == YAML_READER_ERROR) {
		r->here.line = line_at(r->text, parser->problem_offset);
		return node_error(&r->here, r->err, "%s; save the file as UTF-8 text", problem);
	}
	r->here.line = parser->problem_mark.line + 1;
	for (unsigned i = 0; i < r->here.line && slice_split(&rest, '\n', &line);)
		i++;
	return node_error(&r->here, r->err, "bad YAML: %s; %s", problem,
	                  slice_has(line, SLICE("\t")) ? "indent with spaces, not tabs"
	                  : slice_starts(line, "```")  ? "remove the ``` lines around it"
	                  : slice_has(r->text, SLICE("\xc2\xa0"))
	                      ? "retype its no-break spaces as plain ones"
	                      : "check the indentation, and quote text that holds ':', '*' or '#'");
}

static bool
advance(struct reader *r)
{
	yaml_event_delete(&r->event);
	if (!yaml_parser_parse(&r->parser, &r->event))
		return syntax_error(r);
	r->here.line = r->event.start_mark.line + 1;
	return true;
}

static bool
is_tagged(const yaml_event_t *event)
{
	return (event->type == YAML_SCALAR_EVENT && event->data.scalar.tag) ||
	       (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.tag) ||
	       (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.tag);
}

static bool
read_text(struct reader *r, char **text)
{
	struct slice value = slice_at(r->event.data.scalar.value, r->event.data.scalar.length);

	if (slice_has(value, SLICE("\0")))
		return node_error(&r->here, r->err, "text holds a NUL character; remove it");
	*text = slice_dup(value);
	return true;
}

static bool
read_scalar(struct reader *r, struct node *node)
{
	struct slice value = slice_at(r->event.data.scalar.value, r->event.data.scalar.length);

	if (r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	    (value.len == 0 || slice_is(value, "~") || slice_is_nocase(value, "null")))
		return true;
	node->kind = NODE_TEXT;
	return read_text(r, &node->text);
}

static bool
read_key(struct reader *r, const struct node *map, struct node *member)
{
	if (r->event.type != YAML_SCALAR_EVENT)
		return node_error(&r->here, r->err, "a key must be plain text; quote it");
	if (map->count > MAX_KEYS)
		return node_error(&r->here, r->err, "a map has more than %d keys", MAX_KEYS);
	if (!read_text(r, &member->key))
		return false;
	for (const struct node *other = map->children; other < member; other++) {
		if (strcmp(other->key, member->key) == 0)
			return node_error(&r->here, r->err,
			                  "\"%s\" is already set on line %u; keep one of the two",
			                  member->key, other->line);
	}
	return advance(r);
}

static struct node *
add_child(const struct reader *r, struct node *parent)
{
	/* It is full at each power of two. */
	if ((parent->count & (parent->count - 1)) == 0)
		parent->children =
		    xreallocarray(parent->children, parent->count ? 2 * parent->count : 1,
		                  sizeof(*parent->children));
	parent->children[parent->count] = r->here;
	return &parent->children[parent->count++];
}

static bool
read_node(struct reader *r, struct node *node, unsigned depth)
{
	if (r->event.type == YAML_ALIAS_EVENT || is_tagged(&r->event))
		return node_error(
		    &r->here, r->err,
		    "aliases and tags are not read; write the value out, or quote it");
	if (r->event.type == YAML_SCALAR_EVENT)
		return read_scalar(r, node);
	if (depth == MAX_DEPTH)
		return node_error(&r->here, r->err, "nesting is deeper than %d levels", MAX_DEPTH);
	node->kind = r->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
	while (advance(r)) {
		if (r->event.type == YAML_MAPPING_END_EVENT ||
		    r->event.type == YAML_SEQUENCE_END_EVENT)
			return true;
		struct node *child = add_child(r, node);
		if ((node->kind == NODE_MAP && !read_key(r, node, child)) ||
		    !read_node(r, child, depth + 1))
			return false;
	}
	return false;
}

static bool
read_stream(struct reader *r, struct node *root)
{
	while (advance(r)) {
		if (r->event.type == YAML_STREAM_END_EVENT)
			return true;
		if (r->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (root->kind != NODE_NULL)
			return node_error(&r->here, r->err,
			                  "a second document starts; remove the ---");
		if (!advance(r))
			return false;
		root->line = r->here.line;
		if (!read_node(r, root, 0))
			return false;
	}
	return false;
}

struct node *
node_parse(const char *name, struct slice text, struct error *err)
{
	autobuf struct buf respelt = { 0 };

	if (yaml_from_json(text, &respelt))
		text = buf_slice(&respelt);
	struct node *root = NEW(struct node);
	struct reader r = { .text = text,
		            .here = { .file = xstrdup(name), .line = 1 },
		            .err = err };

	*root = r.here;
	if (!yaml_parser_initialize(&r.parser))
		abort();
	yaml_parser_set_input_string(&r.parser, (const unsigned char *)(text.ptr ? text.ptr : ""),
	                             text.len);
	if (!read_stream(&r, root))
		node_cleanup(&root);
	yaml_event_delete(&r.event);
	yaml_parser_delete(&r.parser);
	return root;
}

struct node *
node_load(const char *path, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (file_read_text(path, MAX_FILE, &text, err))
		return node_parse(path, buf_slice(&text), err);
	int errnum = err->errnum;
	error_as(err, REASON_CONFIG, "%s", err->text);
	err->errnum = errnum;
	return NULL;
}

static void
free_parts(struct node *node)
{
	for (size_t i = 0; i < node->count; i++)
		free_parts(&node->children[i]);
	free(node->children);
	free(node->key);
	free(node->text);
}

void
node_free(struct node *root)
{
	if (root == NULL)
		return;
	free_parts(root);
	free((char *)root->file);
	free(root);
}

void
node_cleanup(struct node **root)
{
	node_free(TAKE(*root));
}
