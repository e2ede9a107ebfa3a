#include "jail/system_paths.h"

#include <stddef.h>

const char *const system_paths[] = {
	"/usr",
	"/bin",
	"/sbin",
	"/lib",
	"/lib32",
	"/lib64",
	"/etc/alternatives",
	"/etc/ld.so.cache",
	"/etc/localtime",
	"/etc/os-release",
	"/etc/ssl/certs",
	"/etc/ssl/openssl.cnf",
	"/etc/pki/ca-trust",
	"/etc/java*",
	/* What programs of /usr need. None of it is private, which most of /etc may be. */
	"/etc/fonts",
	"/var/cache/fontconfig",
	"/etc/chromium.d",
	"/etc/ImageMagick-*",
	"/etc/libreoffice",
	"/etc/texmf",
	"/var/lib/texmf",
	"/var/lib/ghostscript",
	"/etc/R",
	"/etc/php/*/cli",
	"/etc/php/*/mods-available",
	"/etc/maven/m2.conf",
	"/etc/mime.types",
	"/etc/protocols",
	"/etc/services",
	NULL,
};
