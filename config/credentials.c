#include "config/credentials.h"

#include "base/alloc.h"
#include "base/encode.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_KEY 8192
#define DEFAULT_AGENT "main"
#define REASON_NOT_GRANTED "credential_not_granted"

const char *const swap_names[] = { "header", "path", NULL };

static bool
is_printable(struct slice text)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] < ' ' || text.ptr[i] > '~')
			return false;
	return true;
}

static bool
read_endpoint(struct credential *credential, const struct node *node, struct error *err)
{
	const char *text = "";
	struct url url;

	if (!node_text(node_get(node, "url"), &text, err))
		return false;
	if (!url_parse(slice_of(text), &url) || (url.target.len > 0 && !slice_is(url.target, "/")))
		return node_error(node, err,
		                  "%s needs the url that it is for, without a path, as in "
		                  "https://api.example.com",
		                  node->key);
	credential->to = url.to;
	credential->tls = url.tls;
	return true;
}

static bool
read_header(struct credential *credential, const struct node *node, struct error *err)
{
	credential->header = "Authorization";
	if (!node_text(node_get(node, "header"), &credential->header, err))
		return false;
	credential->prefix = strcasecmp(credential->header, "authorization") == 0 ? "Bearer " : "";
	if (!node_text(node_get(node, "username"), &credential->username, err))
		return false;
	if (credential->username && (node_get(node, "prefix") || strchr(credential->username, ':')))
		return node_error(
		    node, err,
		    "a username has no colon, and takes no prefix; the key is its password");
	if (credential->username)
		credential->prefix = "Basic ";
	if (!node_text(node_get(node, "prefix"), &credential->prefix, err))
		return false;
	return (text_is_word(slice_of(credential->header), "_-") &&
	        is_printable(slice_of(credential->prefix))) ||
	       node_error(node, err,
	                  "header is a name such as x-api-key, and prefix is plain text");
}

static bool
read_holders(struct credential *credential, const struct node *node, struct error *err)
{
	const struct node *users = node_get(node, "users");
	const char *name = "";

	credential->agents = node_get(node, "agents");
	for (size_t i = 0; i < node_count(credential->agents); i++)
		if (!node_text(node_item(credential->agents, i), &name, err))
			return false;
	if (!users)
		return true;
	credential->users = xcalloc(node_count(users) + 1, sizeof(*credential->users));
	for (size_t i = 0; i < node_count(users); i++) {
		if (!node_text(node_item(users, i), &name, err))
			return false;
		if (!config_find_user(name, &credential->users[credential->user_count++]))
			return node_error(
			    node_item(users, i), err,
			    "this machine has no user \"%s\"; write a login name or a uid", name);
	}
	return true;
}

bool
credential_read_entry(struct credential *credential, const char *section, const struct node *node,
                      struct error *err)
{
	credential->section = section;
	credential->name = node->key;
	if (!text_is_word(slice_of(node->key), "_-"))
		return node_error(node, err, "a name under %s has letters, digits, - and _",
		                  section);
	return read_endpoint(credential, node, err) && read_holders(credential, node, err);
}

static bool
read_swap(struct credential *credential, const struct node *node, struct error *err)
{
	int index = -1;

	if (!node_choice(node_get(node, "gateway"), swap_names, &index, err) ||
	    !node_text(node_get(node, "frames"), &credential->frames, err))
		return false;
	credential->swap = (enum swap_place)(index + 1);
	return !credential->frames || credential->swap != SWAP_NONE ||
	       node_error(node, err, "frames is only for a key with `gateway`");
}

static bool
read_one(struct config_paths *paths, struct credential *credential, const struct node *node,
         struct error *err)
{
	static const char *const keys[] = {
		"url",    "header", "prefix",   "variable", "file",   "environment",
		"agents", "users",  "username", "gateway",  "frames", NULL,
	};

	if (!node_map(node, keys, err) ||
	    !credential_read_entry(credential, "credentials", node, err) ||
	    !read_header(credential, node, err) || !read_swap(credential, node, err) ||
	    !node_text(node_get(node, "variable"), &credential->variable, err) ||
	    !node_text(node_get(node, "environment"), &credential->environment, err) ||
	    !config_read_path(paths, node_get(node, "file"), "a credential", &credential->file,
	                      err))
		return false;
	if (credential->variable && !text_is_word(slice_of(credential->variable), "_"))
		return node_error(node, err, "variable is a name such as EXAMPLE_API_KEY");
	return !credential->file != !credential->environment ||
	       node_error(node, err, "say where the key of %s is, with either file or environment",
	                  node->key);
}

bool
config_read_credentials(struct credentials *all, struct config_paths *paths,
                        const struct node *node, struct error *err)
{
	if (!node_map(node, NULL, err))
		return false;
	if (!node || node->count == 0)
		return true;
	all->items = xcalloc(node->count, sizeof(*all->items));
	for (size_t i = 0; i < node->count; i++)
		if (!read_one(paths, &all->items[all->count++], &node->children[i], err))
			return false;
	return true;
}

const struct credential *
credential_find(const struct credentials *all, struct slice name)
{
	for (size_t i = 0; i < all->count; i++)
		if (slice_is(name, all->items[i].name))
			return &all->items[i];
	return NULL;
}

/* Where admins have let just one other user start jails, that user is the gateway's. */
static bool
is_only_launcher(const struct config_users *users, uid_t uid)
{
	for (size_t i = 0; i < users->count; i++) {
		const struct config_grant *grant = &users->grants[i];

		if (!(grant->rights & RIGHT_AGENT))
			continue;
		if (grant->group ||
		    (grant->id != uid && !(users_rights(users, grant->id, NO_GROUP) & RIGHT_ADMIN)))
			return false;
	}
	return true;
}

static bool
is_for_user(const struct credential *credential, const struct config_users *users, uid_t uid)
{
	for (size_t i = 0; i < credential->user_count; i++)
		if (credential->users[i] == uid)
			return true;
	return !credential->users && is_only_launcher(users, uid);
}

static bool
is_for_agent(const struct credential *credential, const char *agent)
{
	for (size_t i = 0; i < node_count(credential->agents); i++)
		if (strcasecmp(node_item(credential->agents, i)->text, agent) == 0)
			return true;
	return !credential->agents && strcmp(agent, DEFAULT_AGENT) == 0;
}

bool
credential_permits(const struct credential *credential, const struct config_users *users, uid_t uid,
                   gid_t gid, const char *agent, struct error *err)
{
	if (!(users_rights(users, uid, gid) & RIGHT_ADMIN) && !is_for_user(credential, users, uid))
		return error_as(err, REASON_NOT_GRANTED,
		                "the user %u may not use this key; add them to %s.%s.users in "
		                "gatelatch.yaml",
		                (unsigned)uid, credential->section, credential->name);
	return !agent || is_for_agent(credential, agent) ||
	       error_as(err, REASON_NOT_GRANTED,
	                "the agent %s may not use this key; add it to %s.%s.agents in "
	                "gatelatch.yaml",
	                agent, credential->section, credential->name);
}

bool
credential_read(const struct credential *credential, struct buf *key, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (credential->file && !file_read_text(credential->file, MAX_KEY, &text, err))
		return error_wrap(
		    err, "the credential %s%s", credential->name,
		    err->errnum == EACCES
		        ? " (if it is new, keep it in the state folder or restart the daemon)"
		        : "");
	struct slice value = slice_trim(
	    credential->file ? buf_slice(&text) : slice_of(getenv(credential->environment)));

	if (value.len == 0 || !is_printable(value))
		return error_set(err,
		                 "the credential %s: %s%s should hold the key alone, on one line",
		                 credential->name, credential->file ? "" : "the daemon's $",
		                 credential->file ? credential->file : credential->environment);
	buf_add(key, value);
	return true;
}

void
credential_encode(const struct credential *credential, struct slice key, struct buf *out)
{
	CLEANUP(buf_wipe) struct buf login = { 0 };

	if (!credential->username) {
		buf_add(out, key);
		return;
	}
	buf_printf(&login, "%s:%.*s", credential->username, SLICE_ARG(key));
	base64_encode(out, buf_slice(&login));
}

void
credentials_free(struct credentials *all)
{
	for (size_t i = 0; i < all->count; i++)
		free(all->items[i].users);
	free(all->items);
	node_free(all->root);
}
