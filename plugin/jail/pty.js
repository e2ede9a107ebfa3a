// OpenClaw drops exec's `pty` in a sandbox, so the wish travels to the backend as a variable.

const WANTED = "GATELATCH_PTY";

/**
 * @param {OpenClaw.Params} params of exec
 * @returns {OpenClaw.Params}
 */
export const markTerminal = (params) =>
  params.pty === true ? { ...params, env: { ...Object(params.env), [WANTED]: "1" } } : params;

/**
 * A marked command starts under util-linux's `script`, on a terminal of the jail's own.
 * @param {string} shell
 * @param {string} command
 * @param {Record<string, string>} env
 */
export function shellFor(shell, command, { [WANTED]: wanted, ...env }) {
  if (!wanted) return { argv: [shell, "-c", command], env, stdinMode: "pipe-closed" };
  return {
    argv: ["script", "-qefc", `stty cols 120 rows 30; ${command}`, "/dev/null"],
    env: { TERM: "xterm-256color", ...env, SHELL: shell },
    stdinMode: "pipe-open",
  };
}
