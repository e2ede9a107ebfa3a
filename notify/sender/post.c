#include "notify/sender/post.h"

#include <curl/curl.h>

#include "base/alloc.h"

#define CONNECT_SECONDS 5L
#define TOTAL_SECONDS 10L
#define MAX_ANSWER ((size_t)8 << 20)
#define CURL_PROXY_PORT 1080

/* fallback if the URL names none; or, if that is 0, its scheme's. */
static void
need_port(struct child_needs *needs, const char *url, uint16_t fallback)
{
	CURLU *parsed = curl_url();
	char *port = NULL;
	size_t at = 0;

	if (curl_url_set(parsed, CURLUPART_URL, url,
	                 CURLU_DEFAULT_SCHEME | CURLU_NON_SUPPORT_SCHEME) == 0)
		curl_url_get(parsed, CURLUPART_PORT, &port, fallback ? 0 : CURLU_DEFAULT_PORT);
	while (needs->ports[at] && at < COUNT(needs->ports) - 1)
		at++;
	needs->ports[at] = port ? (uint16_t)strtoul(port, NULL, 10) : fallback;
	curl_free(port);
	curl_url_cleanup(parsed);
}

char *
post_prepare(const json_t *setup, struct child_needs *needs, struct error *err)
{
	const char *name;
	json_t *value;

	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
		error_set(err, "libcurl failed to start");
		return NULL;
	}
	need_port(needs, json_get_str(setup, "url"), 0);
	json_object_foreach (json_object_get(setup, "environment"), name, value) {
		const char *text = json_string_value(value);

		setenv(name, text, true);
		if (strcasecmp(name, "no_proxy") != 0)
			need_port(needs, text,
			          slice_starts(slice_of(text), "https:") ? 0 : CURL_PROXY_PORT);
	}
	return xstrdup(json_get_str(setup, "url"));
}

static size_t
collect(char *data, size_t size, size_t count, void *ctx)
{
	struct buf *answer = ctx;

	if (answer && answer->len < MAX_ANSWER)
		buf_add(answer, slice_at(data, size * count));
	return size * count;
}

static curl_mime *
make_form(CURL *curl, const struct post *post)
{
	curl_mime *form = curl_mime_init(curl);
	const char *name;
	json_t *value;

	json_object_foreach (post->form, name, value) {
		curl_mimepart *part = curl_mime_addpart(form);
		bool file = strcmp(name, post->file_field) == 0;
		struct slice data = file ? post->body : json_slice(value);

		curl_mime_name(part, name);
		curl_mime_data(part, data.ptr, data.len);
		if (file)
			curl_mime_filename(part, json_string_value(value));
	}
	return form;
}

static struct curl_slist *
list_headers(struct slice headers)
{
	struct curl_slist *list = curl_slist_append(NULL, "Expect:");
	struct slice line;

	while (list && slice_split(&headers, '\n', &line) && line.len > 0) {
		autofree char *text = slice_dup(line);

		list = curl_slist_append(list, text);
	}
	if (!list)
		abort();
	return list;
}

int
post_send(const struct post *post, struct buf *answer, struct error *err)
{
	struct curl_slist *list = list_headers(post->headers);
	CURL *curl = curl_easy_init();
	long status = 0;

	if (!curl)
		abort();

	curl_mime *form = post->form ? make_form(curl, post) : NULL;

	curl_easy_setopt(curl, CURLOPT_URL, post->url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "gatelatch/" GATELATCH_VERSION);
	if (form) {
		curl_easy_setopt(curl, CURLOPT_MIMEPOST, form);
	} else {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)post->body.len);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post->body.ptr);
	}
	if (post->direct)
		curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, TOTAL_SECONDS + post->more_seconds);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);

	CURLcode code = curl_easy_perform(curl);

	if (code == CURLE_OK)
		curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (status == 0)
		error_set(err, "%s", curl_easy_strerror(code));
	curl_easy_cleanup(curl);
	curl_mime_free(form);
	curl_slist_free_all(list);
	return (int)status;
}
