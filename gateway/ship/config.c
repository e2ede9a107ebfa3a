/* Reading audit.syslog. */
#include <openssl/err.h>
#include <sys/eventfd.h>

#include "audit/record.h"
#include "base/alloc.h"
#include "gateway/ship/private.h"
#include "policies/config/sections.h"

#define SCHEME_LEN (sizeof("tcp://") - 1)

const char *
collector_tls_problem(void)
{
	unsigned long code = ERR_get_error();
	const char *text =
	    ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

	ERR_clear_error();
	return text ? text : "the connection was closed";
}

static bool
read_url(struct collector *collector, const struct node *section, struct error *err)
{
	const struct node *node = node_get(section, "url");
	const char *url = "";
	uint64_t number = 0;

	if (!node_text(node, &url, err))
		return false;

	bool tls = slice_starts(slice_of(url), "tls://");
	struct slice address = slice_skip(slice_of(url), SCHEME_LEN);
	struct slice host = peer_host(address);
	struct slice port = slice_skip(address, host.len + (slice_starts(address, "[") ? 3 : 1));

	if ((!tls && !slice_starts(slice_of(url), "tcp://")) || host.len == 0 ||
	    !slice_to_u64(port, &number) || number == 0 || number > UINT16_MAX)
		return node_error(node ? node : section, err,
		                  "audit.syslog needs a url such as tls://logs.example.com:6514 or "
		                  "tcp://127.0.0.1:514");
	collector->url = xstrdup(url);
	collector->host = slice_dup(host);
	collector->port = slice_dup(port);
	if (tls && !(collector->tls = SSL_CTX_new(TLS_client_method())))
		return error_set(err, "OpenSSL: %s", collector_tls_problem());
	return true;
}

static int
load_key(SSL_CTX *tls, const char *path)
{
	return SSL_CTX_use_PrivateKey_file(tls, path, SSL_FILETYPE_PEM);
}

static bool
load_file(const struct collector *collector, const struct config *config, const struct node *node,
          int (*load)(SSL_CTX *tls, const char *path), struct error *err)
{
	autofree char *path = NULL;

	if (!node)
		return true;
	if (!collector->tls)
		return node_error(node, err, "%s needs a url that starts with tls://", node->key);
	if (!config_read_path(config, node, &path, err))
		return false;
	return load(collector->tls, path) == 1 ||
	       node_error(node, err, "cannot use %s: %s", path, collector_tls_problem());
}

static bool
read_tls(const struct collector *collector, const struct config *config, const struct node *section,
         struct error *err)
{
	const struct node *ca = node_get(section, "ca");
	const struct node *certificate = node_get(section, "certificate");
	const struct node *key = node_get(section, "key");
	SSL_CTX *tls = collector->tls;

	if (!certificate != !key)
		return node_error(section, err, "give both certificate and key, or neither");
	if (tls) {
		SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
		SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
		SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
		/* An empty passphrase, so that OpenSSL never prompts for one. */
		SSL_CTX_set_default_passwd_cb_userdata(tls, (void *)"");
	}
	if (tls && !ca)
		SSL_CTX_set_default_verify_paths(tls);
	return load_file(collector, config, ca, SSL_CTX_load_verify_file, err) &&
	       load_file(collector, config, certificate, SSL_CTX_use_certificate_chain_file, err) &&
	       load_file(collector, config, key, load_key, err);
}

struct collector *
collector_new(const struct config *config, const struct node *section, struct error *err)
{
	static const char *const keys[] = { "url", "ca", "certificate", "key", NULL };
	struct collector *collector = NEW(struct collector);

	collector->fd = -1;
	collector->hurry_fd = eventfd(0, EFD_CLOEXEC);
	if ((collector->hurry_fd >= 0 || error_sys(err, "cannot make an eventfd")) &&
	    node_map(section, keys, err) && read_url(collector, section, err) &&
	    read_tls(collector, config, section, err))
		return collector;
	collector_free(collector);
	return NULL;
}

void
collector_free(struct collector *collector)
{
	if (!collector)
		return;
	cleanup_close(&collector->hurry_fd);
	SSL_CTX_free(collector->tls);
	free(collector->url);
	free(collector->host);
	free(collector->port);
	free(collector);
}

const char *
collector_url(const struct collector *collector)
{
	return collector->url;
}
