/*
 * `run --files`: file operations for the plugin's file tools, so that each costs no launch.
 *
 * A request is four texts, each with a NUL after it: an operation, a path, an argument and a size.
 * That many bytes follow. The answer is a line "ERRNO SIZE", and that many bytes.
 */
#pragma once

/* What its launch gives as the command. */
#define FILE_SERVER_COMMAND "gatelatch-files"

/* A jail's body: serves the standard streams until stdin ends. */
int file_server_main(void *unused);
