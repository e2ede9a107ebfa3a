// Loaded into a real gateway: it looks up no name but localhost, so it reaches no catalog or store.

const dns = require("node:dns");

const isLocal = (/** @type {string} */ name) => ["localhost", "127.0.0.1", "::1"].includes(name);
const notFound = (/** @type {string} */ name) =>
  Object.assign(new Error(`${name} is not looked up in this test`), { code: "ENOTFOUND" });

dns.lookup = new Proxy(dns.lookup, {
  apply: (lookup, self, args) =>
    isLocal(args[0])
      ? Reflect.apply(lookup, self, args)
      : process.nextTick(args.at(-1), notFound(args[0])),
});

dns.promises.lookup = new Proxy(dns.promises.lookup, {
  apply: (lookup, self, args) =>
    isLocal(args[0]) ? Reflect.apply(lookup, self, args) : Promise.reject(notFound(args[0])),
});

require("node:module").syncBuiltinESMExports();
