// Finding the chat commands in a message that need the daemon's word. It is all pure.

/**
 * OpenClaw's own commands that only show something, change one session, or become a prompt whose
 * tool calls are judged. /approve is a person's answer to one of OpenClaw's prompts.
 */
const HARMLESS = new Set(
  `activation agents approve btw commands compact context dashboard fast goal help learn loop model
   models name new queue reasoning reset send session skill status steer stop subagents tasks think
   tools trace tts usage verbose whoami`.split(/\s+/),
);

/** Obeyed anywhere in a message. */
const DIRECTIVES = ["exec", "elevated", "model"];
/** With one of these, choosing a model also writes the config. */
const WIDE_SCOPE = /(-a|-g|--agent|--global)(?![\w-])/;
/** What can start a command, and a plain URL, so that its slashes are passed over. */
const MARKS = /(?<=^|\s)https?:\/\/[\w./-]*|\/|!(?=\s*\S)/g;

/**
 * @typedef {object} Vocabulary
 * @property {Map<string, string>} commands each spelling of a built-in command, to its name
 * @property {string[]} models the aliases, each of which is a command that chooses its model
 * @property {boolean} bash whether "!ls" means "/bash ls"
 */

/**
 * The command whose name the text starts with.
 * @param {string} text what follows a slash
 * @param {Vocabulary} vocabulary
 */
function commandAt(text, { commands, models }) {
  const word = /^[\w-]*/.exec(text)?.[0] ?? "";
  const isAlias = (/** @type {string} */ alias) =>
    text.startsWith(alias) && !/[\w-]/.test(text.charAt(alias.length));

  // OpenClaw's own test for this one ignores what follows the name.
  if (word.startsWith("allowlist")) return "allowlist";
  return commands.get(word) ?? (models.some(isAlias) ? "model" : undefined);
}

/**
 * The built-in commands that OpenClaw may obey in a message, and that are not known to be harmless.
 * @param {string} message
 * @param {Vocabulary} vocabulary
 * @param {boolean} [isGroup]
 * @returns {string[]} such as "/restart"
 */
export function guardedCommands(message, vocabulary, isGroup = false) {
  const text = message.toLowerCase().replaceAll("\\n", " ").trim();
  // OpenClaw passes over a "[...]", a reset, and in a group mentions, which can be any text.
  const anywhere = isGroup || /^(\[|\/new\b|\/reset\b)/.test(text);
  // It also passes over the sender's name and a colon.
  const starts = [0, /^[^\n:]*:\s*/.exec(text)?.[0].length];
  const wide = WIDE_SCOPE.test(text);
  const found = new Set();
  // Once it has cut a command out, what was beside that can become another.
  let cut = false;

  for (const { 0: mark, index } of text.matchAll(MARKS)) {
    const leads = anywhere || starts.includes(index);
    const name = mark === "/" && commandAt(text.slice(index + 1), vocabulary);

    if (mark === "!" && leads && vocabulary.bash) found.add("bash");
    if (!name || !(leads || cut || /\s/.test(text[index - 1]))) continue;
    cut = true;
    if (!leads && !DIRECTIVES.includes(name)) continue;
    if (name === "model" ? wide : !HARMLESS.has(name)) found.add(name);
  }
  return [...found].map((name) => `/${name}`);
}
