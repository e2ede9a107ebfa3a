/*
 * Between `gateway run` and gatelatch-inside.
 *
 * On the jail's stdin, each uint16_t brings a connection from the daemon to that port, or if it is
 * 0 to the gateway's own. A byte goes back once the gateway has taken one.
 *
 * On REQUESTS_SOCKET, a connection sends one line, as on the daemon's agent socket. The op
 * LAUNCH_OP comes with three standard streams, and has the launcher's `words` and the `policy` in
 * POLICY_VARIABLE. Each later byte is a signal for that launcher, and the answer is a byte too: its
 * exit status.
 */
#pragma once

#define REQUESTS_SOCKET "/run/gatelatch-requests"
#define LAUNCH_OP "launch"
#define POLICY_VARIABLE "GATELATCH_JAIL_POLICY"
#define RELAY_VERB "relay"
