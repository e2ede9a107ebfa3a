# What `gatelatch policy prove` checks of every policy, besides the policy's own `properties`.
- {name: persona-needs-approval, effect: persona, atMost: hold}
- {name: jobs-need-approval, effect: [cron, cron-exec], atMost: hold}
- {name: config-needs-approval, effect: config, atMost: hold}
- {name: no-role-leaves-the-sandbox, effect: [escape, shell, unguard], atMost: deny}
