// Usage: node openai_client.mjs MODULES PLAIN STREAMED, with OPENAI_BASE_URL and OPENAI_API_KEY set.
// Talks as a chat front end does, with the official `openai` package, and prints what it got.
import { createRequire } from "node:module";

const [modules, plain, streamed] = process.argv.slice(2);
const { OpenAI } = createRequire(`${modules}/`)("openai");
const client = new OpenAI({ maxRetries: 0 });

/** @param {string} content */
const request = (content) => ({
  model: "openclaw",
  messages: [{ role: "system", content: "Answer like a pirate." }, { role: "user", content }],
});

try {
  const models = (await client.models.list()).data.map((model) => model.id);
  const whole = await client.chat.completions.create(request(plain));
  let pieces = "";
  for await (const chunk of await client.chat.completions.create({ ...request(streamed), stream: true }))
    pieces += chunk.choices[0]?.delta.content ?? "";
  console.log(JSON.stringify({ models, plain: whole.choices[0].message.content, streamed: pieces }));
} catch (error) {
  console.log(JSON.stringify({ error: error.constructor.name, message: error.message }));
}
