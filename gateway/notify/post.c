#include "gateway/notify/post.h"

#include <dlfcn.h>

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/alloc.h"

#define LIBRARY "libcurl.so.4"
#define CONNECT_SECONDS 5L
#define TOTAL_SECONDS 10L

#define BIND(poster, name) ((poster)->name = dlsym((poster)->library, "curl_" #name))

struct poster {
	void *library;
	__typeof__(curl_global_init) *global_init;
	__typeof__(curl_global_cleanup) *global_cleanup;
	__typeof__(curl_easy_init) *easy_init;
	__typeof__(curl_easy_setopt) *easy_setopt;
	__typeof__(curl_easy_perform) *easy_perform;
	__typeof__(curl_easy_getinfo) *easy_getinfo;
	__typeof__(curl_easy_strerror) *easy_strerror;
	__typeof__(curl_easy_cleanup) *easy_cleanup;
	__typeof__(curl_slist_append) *slist_append;
	__typeof__(curl_slist_free_all) *slist_free_all;
};

struct poster *
poster_open(struct error *err)
{
	autofree struct poster *p = NEW(struct poster);

	/* Never unloaded: the libraries beneath it register handlers for exit. */
	p->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (!p->library || !BIND(p, global_init) || !BIND(p, global_cleanup) ||
	    !BIND(p, easy_init) || !BIND(p, easy_setopt) || !BIND(p, easy_perform) ||
	    !BIND(p, easy_getinfo) || !BIND(p, easy_strerror) || !BIND(p, easy_cleanup) ||
	    !BIND(p, slist_append) || !BIND(p, slist_free_all)) {
		error_set(err, "webhooks need libcurl; install the package libcurl4 (%s)",
		          dlerror());
		return NULL;
	}
	if (p->global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
		error_set(err, "libcurl failed to start");
		return NULL;
	}
	return TAKE(p);
}

void
poster_close(struct poster *poster)
{
	if (poster)
		poster->global_cleanup();
	free(poster);
}

static size_t
discard(UNUSED char *data, size_t size, size_t count, UNUSED void *ctx)
{
	return size * count;
}

static int
check_stop(void *stop, UNUSED curl_off_t a, UNUSED curl_off_t b, UNUSED curl_off_t c,
           UNUSED curl_off_t d)
{
	return atomic_load((atomic_bool *)stop);
}

static struct curl_slist *
list_headers(const struct poster *p, struct slice headers)
{
	struct curl_slist *list = p->slist_append(NULL, "Expect:");
	struct slice line;

	while (list && slice_split(&headers, '\n', &line) && line.len > 0) {
		autofree char *text = slice_dup(line);

		list = p->slist_append(list, text);
	}
	if (!list)
		abort();
	return list;
}

int
poster_post(struct poster *p, const char *url, struct slice headers, struct slice body,
            const atomic_bool *stop, struct error *err)
{
	struct curl_slist *list = list_headers(p, headers);
	CURL *curl = p->easy_init();
	long status = 0;

	if (!curl)
		abort();
	p->easy_setopt(curl, CURLOPT_URL, url);
	p->easy_setopt(curl, CURLOPT_HTTPHEADER, list);
	p->easy_setopt(curl, CURLOPT_USERAGENT, "gatelatch/" GATELATCH_VERSION);
	p->easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)body.len);
	p->easy_setopt(curl, CURLOPT_POSTFIELDS, body.ptr);
	p->easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	p->easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	p->easy_setopt(curl, CURLOPT_TIMEOUT, TOTAL_SECONDS);
	p->easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
	p->easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_stop);
	p->easy_setopt(curl, CURLOPT_XFERINFODATA, stop);
	p->easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

	CURLcode code = p->easy_perform(curl);

	if (code == CURLE_OK)
		p->easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (status == 0)
		error_set(err, "%s", p->easy_strerror(code));
	p->easy_cleanup(curl);
	p->slist_free_all(list);
	return (int)status;
}
