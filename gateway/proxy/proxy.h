/* The gateway's HTTP side: the Control UI's files, and the API routes that the catalog lists. */
#pragma once

#include "gateway/listener.h"

route_fn proxy_serve;
