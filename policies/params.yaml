# Every param that the known releases give a method which changes something. Any other is refused.
# Where no member of a param is listed, it may hold anything. The lists come from OpenClaw's schemas,
# by `gatelatch policy compare`; for a method without one, they are model-labelled from its handler.

params:
  agent: [message, agentId, provider, model, to, replyTo, sessionId, sessionKey,
    expectedExistingSessionId, thinking, deliver, attachments, channel, replyChannel, accountId,
    replyAccountId, threadId, groupId, groupChannel, groupSpace, timeout, bestEffortDeliver, lane,
    cwd, cleanupBundleMcpOnRunEnd, modelRun, promptMode, extraSystemPrompt, bootstrapContextMode,
    bootstrapContextRunKind, acpTurnSource, internalRuntimeHandoffId,
    internalExecutionIdentityRetry, internalExecutionIdentityRecoveryAttempt,
    execApprovalFollowupExpectedSessionId, internalEvents, inputProvenance,
    suppressPromptPersistence, sessionEffects, sourceReplyDeliveryMode, disableMessageTool,
    swarmCollector, swarmOutputSchema, forceRestartSafeTools, forceCodeModeTools, voiceWakeTrigger,
    idempotencyKey, label]
  agents.create: [name, workspace, model, emoji, avatar]
  agents.delete: [agentId, deleteFiles]
  agents.files.set: [agentId, name, content, expectedHash]
  agents.update: [agentId, name, workspace, model, agentRuntime, emoji, avatar]
  approval.resolve: [id, kind, decision, reviewer.channel, reviewer.accountId, reviewer.senderId,
    grantExpiresInDays]
  attach.grant: [agentId, sessionKey, ttlMs]
  attach.revoke: [token]
  board.action: [ticket, action, jobId, params]
  board.event: [sessionKey, agentId, widget, payload, ticket]
  board.update: [sessionKey, agentId, "ops[].kind", "ops[].tabId", "ops[].title", "ops[].chatDock",
    "ops[].position", "ops[].tabIds", "ops[].name", "ops[].after", "ops[].sizeW", "ops[].sizeH",
    "ops[].heightMode"]
  board.widget.grant: [sessionKey, agentId, name, decision, revision, instanceId]
  board.widget.put: [sessionKey, agentId, name, title, content.kind, content.html, content.viewId,
    content.pluginKind, content.props, content.contentKind, content.source, content.docId,
    presentation, heightMode, placement.tabId, placement.size, placement.after, declared.netOrigins,
    declared.tools, generatedIdentity.source, generatedIdentity.key, generatedIdentity.fallbackName]
  browser.request: [method, path, query, body, timeoutMs, target, node, dashboard]
  channels.logout: [channel, accountId]
  channels.pairing.approve: [channel, accountId, requestId, notify, bootstrapCommandOwner]
  channels.pairing.dismiss: [channel, accountId, requestId]
  channels.start: [channel, accountId]
  channels.stop: [channel, accountId]
  chat.abort: [sessionKey, agentId, runId, preserveSideRuns]
  chat.inject: [sessionKey, agentId, message, label]
  chat.send: [sessionKey, agentId, sessionId, message, "mentions[].profileId", "mentions[].start",
    "mentions[].end", workContext.page, workContext.title, workContext.sessionKey,
    workContext.sessionId, workContext.agentId, workContext.workspace, workContext.file,
    workContext.selection, intent.kind, intent.version, intent.issuedAtMs, thinking, fastMode,
    fastAutoOnSeconds, queueMode, deliver, originatingChannel, originatingTo, originatingAccountId,
    originatingThreadId, replyToId, attachments, toolBindings, timeoutMs, systemInputProvenance,
    systemProvenanceReceipt, suppressCommandInterpretation, expectedLeafEntryId,
    expectedSessionRoutingContract, expectedPermissionMode, expectedToolOverrides.mcpServers,
    expectedToolOverrides.mcpToolsDeny, expectedToolOverrides.skills,
    expectedToolOverrides.webSearch, idempotencyKey, __controlUiReconnectResume]
  claws.monitors: [agentId, binding, phase, operationId, monitors]
  claws.packages.remove: [agentId, operationId, binding, expectedInstallDigest,
    expectedPackagePlanDigest, cleanup]
  computer.invoke: [command, params, generation, timeoutMs, idempotencyKey]
  config.apply: [raw, baseHash, sessionKey, deliveryContext.channel, deliveryContext.to,
    deliveryContext.accountId, deliveryContext.threadId, note, restartDelayMs]
  config.openFile: []
  config.patch: [raw, baseHash, sessionKey, deliveryContext.channel, deliveryContext.to,
    deliveryContext.accountId, deliveryContext.threadId, note, restartDelayMs, replacePaths]
  config.set: [raw, baseHash]
  conversations.send: [agentId, sourceSessionKey, operationId, conversationRef, message]
  conversations.turn: [agentId, sourceSessionKey, turnId, conversationRef, message, timeoutMs]
  conversations.turn.cancel: [agentId, turnId]
  crabbox.images.delete: [checkpointId]
  crabbox.images.pin: [checkpointId, pinned]
  crabbox.images.recover: [selector, acknowledgeProviderCleanup]
  crabbox.images.rollback: [checkpointId]
  crestodian.chat: [sessionId, message, welcomeVariant, reset]
  crestodian.setup.activate: [kind, authChoice, apiKey, workspace]
  cron.add: [name, declarationKey, displayName, owner.agentId, owner.sessionKey, owner.accountId,
    agentId, sessionKey, description, enabled, deleteAfterRun, schedule.kind, schedule.at,
    schedule.everyMs, schedule.anchorMs, schedule.expr, schedule.tz, schedule.staggerMs,
    schedule.command, schedule.cwd, schedule.mode, schedule.match, schedule.batchMs,
    schedule.maxBatchBytes, pacing.min, pacing.max, trigger.script, trigger.once, sessionTarget,
    wakeMode, payload.kind, payload.text, payload.toolsAllow, payload.toolsAllowIsDefault,
    payload.message, payload.model, payload.fallbacks, payload.thinking, payload.timeoutSeconds,
    payload.allowUnsafeExternalContent, payload.lightContext, payload.argv, payload.cwd,
    payload.env, payload.input, payload.noOutputTimeoutSeconds, payload.outputMaxBytes,
    payload.script, payload.toolBudget, delivery.mode, delivery.channel, delivery.threadId,
    delivery.accountId, delivery.bestEffort, delivery.failureDestination.channel,
    delivery.failureDestination.to, delivery.failureDestination.accountId,
    delivery.failureDestination.mode, delivery.to, delivery.completionDestination.mode,
    delivery.completionDestination.to, failureAlert.after, failureAlert.channel, failureAlert.to,
    failureAlert.cooldownMs, failureAlert.includeSkipped, failureAlert.mode, failureAlert.accountId,
    state]
  cron.remove: [id, jobId]
  cron.run: [id, mode, expectedProcessInstanceId, jobId]
  cron.scratch.set: [id, content, expectedRevision, jobId]
  cron.update: [id, patch.name, patch.displayName, patch.agentId, patch.sessionKey,
    patch.description, patch.enabled, patch.deleteAfterRun, patch.schedule.kind, patch.schedule.at,
    patch.schedule.everyMs, patch.schedule.anchorMs, patch.schedule.expr, patch.schedule.tz,
    patch.schedule.staggerMs, patch.schedule.command, patch.schedule.cwd, patch.schedule.mode,
    patch.schedule.match, patch.schedule.batchMs, patch.schedule.maxBatchBytes, patch.pacing.min,
    patch.pacing.max, patch.trigger.script, patch.trigger.once, patch.sessionTarget, patch.wakeMode,
    patch.payload.kind, patch.payload.text, patch.payload.toolsAllow,
    patch.payload.toolsAllowIsDefault, patch.payload.message, patch.payload.model,
    patch.payload.fallbacks, patch.payload.thinking, patch.payload.timeoutSeconds,
    patch.payload.allowUnsafeExternalContent, patch.payload.lightContext, patch.payload.argv,
    patch.payload.cwd, patch.payload.env, patch.payload.input, patch.payload.noOutputTimeoutSeconds,
    patch.payload.outputMaxBytes, patch.payload.script, patch.payload.toolBudget,
    patch.delivery.mode, patch.delivery.channel, patch.delivery.threadId, patch.delivery.accountId,
    patch.delivery.bestEffort, patch.delivery.failureDestination.channel,
    patch.delivery.failureDestination.to, patch.delivery.failureDestination.accountId,
    patch.delivery.failureDestination.mode, patch.delivery.completionDestination.mode,
    patch.delivery.completionDestination.to, patch.delivery.to, patch.failureAlert.after,
    patch.failureAlert.channel, patch.failureAlert.to, patch.failureAlert.cooldownMs,
    patch.failureAlert.includeSkipped, patch.failureAlert.mode, patch.failureAlert.accountId,
    patch.state.nextRunAtMs, patch.state.runningAtMs, patch.state.lastRunAtMs,
    patch.state.lastRunStatus, patch.state.lastStatus, patch.state.lastError,
    patch.state.lastErrorReason, patch.state.lastDurationMs, patch.state.consecutiveErrors,
    patch.state.consecutiveSkipped, patch.state.lastDelivered, patch.state.lastDeliveryStatus,
    patch.state.lastDeliveryError, patch.state.lastFailureNotificationDelivered,
    patch.state.lastFailureNotificationDeliveryStatus,
    patch.state.lastFailureNotificationDeliveryError, patch.state.lastFailureAlertAtMs,
    patch.state.lastTriggerEvalAtMs, patch.state.triggerEvalCount, patch.state.lastTriggerFireAtMs,
    patch.state.triggerState, patch.state.streamStatus, patch.state.streamError,
    patch.state.streamConsecutiveFailures, patch.state.streamRestartExhausted,
    patch.state.streamDroppedBatches, patch.state.streamCoalescedBatches,
    patch.state.streamLastStartedAtMs, patch.state.streamLastExitAtMs, expectedConfigRevision,
    jobId]
  desktop.launch: [source.kind, source.environmentId, app]
  desktop.observe: [source.kind, source.environmentId, source.nodeId, control, credentials.username,
    credentials.password]
  desktop.release: [wsPath]
  device.pair.approve: [requestId]
  device.pair.reject: [requestId]
  device.pair.remove: [deviceId]
  device.pair.rename: [deviceId, label]
  device.pair.setupCode: [publicUrl, preferRemoteUrl, includeQr, bootstrapProfile, joinUrl]
  device.scopes.requestUpgrade: [scopes]
  device.scopes.waitUpgrade: [requestId]
  device.token.revoke: [deviceId, role]
  device.token.rotate: [deviceId, role, scopes]
  diagnostics.heapProfile: [durationMs, samplingIntervalBytes]
  doctor.memory.backfillDreamDiary: [agentId]
  doctor.memory.dedupeDreamDiary: [agentId]
  doctor.memory.repairDreamingArtifacts: [agentId]
  doctor.memory.resetDreamDiary: [agentId]
  doctor.memory.resetGroundedShortTerm: [agentId]
  environments.create: [profileId, idempotencyKey]
  environments.destroy: [environmentId, force]
  environments.prepare: [profileId, projectPath]
  environments.session.create: [sessionKey, agentId, profileId, idempotencyKey, machineClass, os,
    presentation]
  environments.session.destroy: [sessionKey, agentId, environmentId]
  environments.session.exec: [sessionKey, agentId, environmentId, action, processId, argv, input,
    timeoutMs]
  exec.approval.grants.revoke: [grantId]
  exec.approval.request: [id, command, commandArgv, systemRunPlan, env, cwd, nodeId, host, security,
    ask, warningText, scope.kind, scope.target, scope.recipientCount, scope.recipients,
    scope.audience, scope.amount, scope.currency, scope.visibility, scope.automation, scope.command,
    scope.expiresInDays, unavailableDecisions, "commandSpans[].startIndex",
    "commandSpans[].endIndex", agentId, resolvedPath, sessionKey, sessionId, runId, toolCallId,
    turnSourceChannel, turnSourceTo, turnSourceAccountId, turnSourceThreadId,
    approvalReviewerDeviceIds, requireDeliveryRoute, suppressDelivery, deliverToApprovalClientsOnly,
    timeoutMs, twoPhase]
  exec.approval.resolve: [id, decision, reviewer.channel, reviewer.accountId, reviewer.senderId,
    grantExpiresInDays]
  exec.approvals.node.get: [nodeId]
  exec.approvals.node.set: [nodeId, file.version, file.socket.path, file.socket.token,
    file.defaults.security, file.defaults.ask, file.defaults.askFallback,
    file.defaults.autoAllowSkills, file.agents, native.defaultAction, "native.rules[].pattern",
    "native.rules[].action", "native.rules[].shells", "native.rules[].description",
    "native.rules[].enabled", baseHash]
  exec.approvals.set: [file.version, file.socket.path, file.socket.token, file.defaults.security,
    file.defaults.ask, file.defaults.askFallback, file.defaults.autoAllowSkills, file.agents,
    baseHash]
  fs.listDir: [path, nodeId]
  gateway.restart.request: [reason, skipDeferral, safe, target, restartIntent]
  gateway.suspend.handoff: [suspensionId, target.pid, target.processInstanceId]
  gateway.suspend.prepare: [requestId, terminalPolicy, drain]
  gateway.suspend.resume: [suspensionId]
  logbook.analyze.now: []
  logbook.ask: [day, question]
  logbook.capture.set: [paused]
  logbook.frame: [frameId]
  logbook.frames: [startMs, endMs]
  logbook.standup: [day, refresh]
  mcp.app.callTool: [sessionKey, agentId, viewId, toolName, arguments]
  mcp.app.updateModelContext: [sessionKey, agentId, viewId, content, structuredContent, _meta]
  mcp.authLogin: [sessionId, serverName]
  memory.sessionBackfill.apply: [agentId, from, to, limitDays]
  memory.sessionBackfill.rollback: [agentId]
  mentions.dismiss: [ids]
  message.action: [channel, action, params, reply.replyToId, reply.source, reply.mode, accountId,
    requesterAccountId, requesterSenderId, senderIsOwner, sessionKey, sessionId, inboundTurnKind,
    agentId, toolContext.currentChannelId, toolContext.currentMessagingTarget,
    toolContext.currentGraphChannelId, toolContext.currentChannelProvider,
    toolContext.currentThreadTs, toolContext.currentMessageId, toolContext.replyToMode,
    toolContext.hasRepliedRef.value, toolContext.sameChannelThreadRequired,
    toolContext.skipCrossContextDecoration, conversationReadOrigin, idempotencyKey]
  migrations.memory.apply: [idempotencyKey, agentId, providerId, planFingerprint, itemIds,
    overwrite]
  models.authLogin: [modelTarget, sessionId, agentId, authChoice, workspace,
    nativeSessionCatalogsEnabled]
  models.authLogout: [provider, profileIds, credentialType, agentId]
  models.authOrderSet: [provider, profileIds, agentId]
  models.authRefresh: [operation, agentId]
  models.authSetApiKey: [provider, apiKey, agentId]
  models.probe: [provider, profileId, timeoutMs, agentId]
  nativeHook.invoke: [provider, relayId, generation, event, rawPayload]
  node.event: [event, payload, payloadJSON]
  node.invoke: [nodeId, command, params, timeoutMs, idempotencyKey, sessionKey, turnSourceChannel,
    turnSourceTo, turnSourceAccountId, turnSourceThreadId]
  node.pair.approve: [requestId]
  node.pair.reject: [requestId]
  node.pair.remove: [nodeId]
  node.pair.request: [nodeId, displayName, platform, version, coreVersion, uiVersion, deviceFamily,
    modelIdentifier, caps, commands, permissions, remoteIp, silent]
  node.pair.verify: [nodeId, token]
  node.pending.enqueue: [nodeId, type, priority, expiresInMs, wake]
  node.pluginSurface.refresh: [surface, observedUrl]
  node.rename: [nodeId, displayName]
  openclaw.chat: [sessionId, message, wizardAnswer.stepId, wizardAnswer.value, wizardCancel.stepId,
    welcomeVariant, reset, context.page, context.plugin.id, context.plugin.name,
    context.plugin.installed, context.plugin.declared.tools, context.plugin.declared.providers,
    context.plugin.declared.channels, context.plugin.declared.contracts,
    context.plugin.declared.skills, context.plugin.declared.mcpServers,
    context.plugin.declared.incomplete, context.plugin.setting.path, context.plugin.setting.label,
    delegation.agentId, delegation.sessionKey, delegation.turnSourceChannel,
    delegation.turnSourceTo, delegation.turnSourceAccountId, delegation.turnSourceThreadId]
  openclaw.chat.history: [limit]
  openclaw.setup.activate: [modelTarget, agentId, kind, modelRef, authChoice, apiKey, workspace,
    nativeSessionCatalogsEnabled]
  openclaw.setup.activate.start: [modelTarget, agentId, kind, modelRef, authChoice, apiKey,
    workspace, nativeSessionCatalogsEnabled, sessionId]
  openclaw.setup.auth.start: [modelTarget, sessionId, agentId, authChoice, workspace,
    nativeSessionCatalogsEnabled]
  openclaw.setup.prepare.start: [modelTarget, sessionId, agentId, authChoice, workspace,
    nativeSessionCatalogsEnabled]
  openclaw.setup.verify: [modelTarget, agentId]
  plugin.approval.request: [pluginId, title, description, detail, severity, scope.kind,
    scope.target, scope.recipientCount, scope.recipients, scope.audience, scope.amount,
    scope.currency, scope.visibility, scope.automation, scope.command, scope.expiresInDays,
    toolName, toolCallId, mcpTool.server, mcpTool.tool, allowedDecisions, agentId, sessionKey,
    approvalReviewerDeviceIds, turnSourceChannel, turnSourceTo, turnSourceAccountId,
    turnSourceThreadId, timeoutMs, twoPhase]
  plugin.approval.resolve: [id, decision, reviewer.channel, reviewer.accountId, reviewer.senderId]
  plugin.surface.refresh: [surface, observedUrl]
  plugins.controlUi.reload: [pluginId]
  plugins.credentials.inspect: [pluginId, path, baseHash, reveal]
  plugins.install: [mode, acknowledgeInstallPolicyWarning, acknowledgeCapabilities.reviewToken,
    source, packageName, version, expectedPluginId, expectedIntegrity, pluginId, pin, spec, path,
    link, archivePath, marketplace, plugin]
  plugins.refresh: []
  plugins.reload: ["plugins[].pluginId", "plugins[].installHash", "plugins[].sourceDigests",
    acknowledgeCapabilities.reviewToken]
  plugins.sessionAction: [pluginId, actionId, sessionKey, agentId, payload]
  plugins.setEnabled: [pluginId, enabled, allowlistPolicy, acknowledgeCapabilities.reviewToken]
  plugins.uninstall: [pluginId, keepFiles]
  poll: [to, question, options, maxSelections, durationSeconds, durationHours, silent, isAnonymous,
    threadId, channel, accountId, idempotencyKey]
  portal.close: [id, environmentId]
  portal.open: [environmentId, port, title, description, path]
  progressCard.put: [sessionKey, agentId, markdown, "plan[].step", "plan[].status",
    expectedRevision]
  progressCard.refresh: [sessionKey, agentId, idempotencyKey]
  projects.add: [gitUrl, name]
  projects.register: [path, name]
  projects.remove: [id, deleteCheckout]
  push.test: [nodeId, title, body, environment]
  push.web.preferences.set: [endpoint, scope, preferences.categories.approvalRequested,
    preferences.categories.agentFinished, preferences.categories.agentQuestion,
    preferences.categories.humanMentioned, preferences.categories.scheduledTaskFailed,
    preferences.categories.backgroundTaskFailed, preferences.detailLevel,
    preferences.quietHours.enabled, preferences.quietHours.startMinute,
    preferences.quietHours.endMinute, preferences.quietHours.timeZone, preferences.agentIds,
    preferences.enabled, preferences.label]
  push.web.subscribe: [endpoint, keys.p256dh, keys.auth]
  push.web.test: [title, body]
  push.web.unsubscribe: [endpoint]
  question.request: [id, "questions[].questionId", "questions[].header", "questions[].question",
    "questions[].url", "questions[].options[].label", "questions[].options[].description",
    "questions[].multiSelect", "questions[].isOther", "questions[].isSecret",
    "questions[].secretStore.name", "questions[].secretStore.kind",
    "questions[].secretStore.allowedHosts", "questions[].secretStore.reason", agentId, sessionKey,
    runId, timeoutMs]
  question.resolve: [id, answers.answers, secretStoreAllowedHosts, resolvedBy, resolutionId, cancel]
  secrets.reload: []
  secrets.resolve: [commandName, targetIds, allowedPaths, forcedActivePaths, optionalActivePaths,
    providerOverrides.webSearch, providerOverrides.webFetch]
  secrets.store.delete: [name]
  secrets.store.list: []
  secrets.store.set: [name, value, kind, allowedHosts]
  send: [to, message, mediaUrl, mediaUrls, buffer, filename, contentType, asVoice, gifPlayback,
    channel, accountId, agentId, replyToId, threadId, forceDocument, silent, parseMode, sessionKey,
    idempotencyKey]
  session.discussion.open: [sessionKey, agentId]
  session.members.add: [sessionKey, agentId, identityId]
  session.members.remove: [sessionKey, agentId, identityId]
  session.publicShare.set: [sessionKey, agentId, expectedSessionId, enabled]
  session.suggestions.add: [sessionKey, agentId, text]
  session.suggestions.resolve: [sessionKey, agentId, id, resolution]
  session.typing: [sessionKey, agentId, sessionId, typing, preview]
  session.visibility.set: [sessionKey, agentId, visibility]
  sessions.abort: [key, runId, agentId, clearQueued]
  sessions.activitySummary.ensure: ["sessions[].key", "sessions[].agentId"]
  sessions.assignOwner: [key, agentId, owner.type, owner.id]
  sessions.branches.switch: [sessionKey, agentId, leafEntryId]
  sessions.catalog.archive: [catalogId, hostId, threadId, agentId, sourceHomeId,
    confirmNoOtherRunner]
  sessions.catalog.continue: [catalogId, hostId, threadId, agentId, sourceHomeId]
  sessions.catalog.startTerminal: [catalogId, hostId, agentId, cwd, initialMessage]
  sessions.cleanup: [agent, allAgents, enforce, activeKey, fixMissing, fixDmScope]
  sessions.compact: [key, agentId, maxLines]
  sessions.compaction.branch: [key, agentId, checkpointId]
  sessions.compaction.restore: [key, agentId, checkpointId]
  sessions.companion.ask: [sessionKey, agentId, question]
  sessions.companion.reset: [sessionKey, agentId]
  sessions.create: [key, idempotencyKey, agentId, label, displayName, titleSource, category, model,
    agentRuntime, contextWindow, thinkingLevel, fastMode, permissionMode, toolOverrides.mcpServers,
    toolOverrides.mcpToolsDeny, toolOverrides.skills, toolOverrides.webSearch, incognito,
    visibility, catalogId, parentSessionKey, spawnDepth, fork, forkFrom, emitCommandHooks,
    succeedsParent, timeoutMs, task, message, "mentions[].profileId", "mentions[].start",
    "mentions[].end", attachments, projectId, projectGitUrl, repository.url, repository.ref,
    worktree, worktreeSource, worktreeBaseRef, worktreeName, execNode, cwd]
  sessions.delete: [key, agentId, deleteTranscript, expectedSessionId, expectedLifecycleRevision,
    expectedSessionUpdatedAt, emitLifecycleHooks, archivedOnly]
  sessions.dispatch: [key, agentId, profileId, deviceId, autoDevice, machineClass, os]
  sessions.files.reveal: [key, agentId]
  sessions.files.set: [sessionKey, path, agentId, content, expectedHash]
  sessions.fork: [sessionKey, agentId, entryId]
  sessions.github.confirm: [sessionKey, agentId, requestId, generation, account.accountId,
    account.login, requestDigest]
  sessions.github.publish: [sessionKey, agentId, idempotencyKey, title, body, selection.source,
    selection.expected.source, selection.expected.accountId, selection.expected.login,
    selection.generation, selection.account.accountId, selection.account.login]
  sessions.goal.clear: [sessionKey, agentId, sessionId, goalId, operationId, issuedAtMs]
  sessions.goal.update: [sessionKey, agentId, sessionId, goalId, operationId, issuedAtMs, action,
    objective, note]
  sessions.groups.delete: [name]
  sessions.groups.put: [names, sectionOrder]
  sessions.groups.rename: [name, to]
  sessions.groups.update: [name, cwd, worktree]
  sessions.move: [key, agentId, expected.generation, expected.environmentId, expected.ownerEpoch,
    target.kind, target.profileId, target.machineClass, target.os, target.deviceId, abandonSource]
  sessions.patch: [key, agentId, expectedSessionId, expectedLifecycleRevision,
    expectedPermissionMode, expectedSandboxMode, expectedNativeRuntimeConsent,
    expectedToolOverrides.mcpServers, expectedToolOverrides.mcpToolsDeny,
    expectedToolOverrides.skills, expectedToolOverrides.webSearch, expectedMarkedUnreadAt, label,
    autoLabel, icon, color, category, boardFace, boardPresentation, statusNote, attention,
    ttlMinutes, archived, pinned, unread, contextWindow, thinkingLevel, fastMode,
    toolOverrides.mcpServers, toolOverrides.mcpToolsDeny, toolOverrides.skills,
    toolOverrides.webSearch, verboseLevel, traceLevel, reasoningLevel, responseUsage, elevatedLevel,
    execHost, execSecurity, execAsk, execNode, permissionMode, sandboxMode, nativeRuntimeConsent,
    model, agentRuntime, completionOwnerSessionKey, inheritedToolPolicyVersion, inheritedToolAllow,
    inheritedToolDeny, sendPolicy, groupActivation, spawnedBy, spawnedWorkspaceDir, spawnedCwd,
    spawnDepth, subagentRole, subagentControlScope]
  sessions.patchMany: ["targets[].key", "targets[].agentId", "targets[].expectedSessionId",
    "targets[].expectedLifecycleRevision", "targets[].expectedSandboxMode",
    "targets[].expectedPermissionMode", "targets[].expectedNativeRuntimeConsent", patch.label,
    patch.autoLabel, patch.icon, patch.color, patch.category, patch.boardFace,
    patch.boardPresentation, patch.statusNote, patch.attention, patch.ttlMinutes, patch.archived,
    patch.pinned, patch.unread, patch.contextWindow, patch.thinkingLevel, patch.fastMode,
    patch.toolOverrides.mcpServers, patch.toolOverrides.mcpToolsDeny, patch.toolOverrides.skills,
    patch.toolOverrides.webSearch, patch.verboseLevel, patch.traceLevel, patch.reasoningLevel,
    patch.responseUsage, patch.elevatedLevel, patch.execHost, patch.execSecurity, patch.execAsk,
    patch.execNode, patch.permissionMode, patch.sandboxMode, patch.nativeRuntimeConsent,
    patch.model, patch.agentRuntime, patch.completionOwnerSessionKey,
    patch.inheritedToolPolicyVersion, patch.inheritedToolAllow, patch.inheritedToolDeny,
    patch.sendPolicy, patch.groupActivation]
  sessions.pluginPatch: [key, agentId, pluginId, namespace, value, unset]
  sessions.providerReview.continue: [sessionKey, agentId, sessionId, reviewId, idempotencyKey]
  sessions.reclaim: [key, agentId, recoverToGateway.expectedGeneration]
  sessions.recover: [key, agentId]
  sessions.reset: [key, agentId, reason, expectedSessionId]
  sessions.rewind: [sessionKey, agentId, entryId]
  sessions.send: [key, agentId, message, "mentions[].profileId", "mentions[].start",
    "mentions[].end", thinking, attachments, timeoutMs, idempotencyKey]
  sessions.setInvolvement: [key, agentId, expectedSessionId, hidden]
  sessions.steer: [key, agentId, message, "mentions[].profileId", "mentions[].start",
    "mentions[].end", thinking, attachments, timeoutMs, idempotencyKey]
  sessions.storage.run: []
  sessions.title.prepare: [agentId, message, model, catalogId, incognito]
  set-heartbeats: [enabled]
  skills.curator.pin: [skill]
  skills.curator.restore: [skill]
  skills.curator.unpin: [skill]
  skills.install: [agentId, name, installId, dangerouslyForceUnsafeInstall, timeoutMs, source, slug,
    version, force, uploadId, sha256, acknowledgeClawHubRisk]
  skills.library.activate: [sessionKey, action, skillId, revision]
  skills.library.import: [slug, source.kind, source.slug, source.version]
  skills.library.mutate: [skillId, expectedRevision, action, revision]
  skills.library.save: [skillId, expectedRevision, slug, content, "files[].path", "files[].content",
    "files[].encoding", "files[].executable"]
  skills.library.upload: [action, slug, sizeBytes, sha256, uploadId, offset, data]
  skills.proposals.apply: [agentId, proposalId, expectedRevisionHash, correlationId, reason]
  skills.proposals.create: [agentId, name, description, content, "supportFiles[].path",
    "supportFiles[].content", goal, evidence]
  skills.proposals.evaluate: [agentId, proposalId, expectedRevisionHash, correlationId]
  skills.proposals.historyScan: [agentId, direction]
  skills.proposals.quarantine: [agentId, proposalId, expectedRevisionHash, correlationId, reason]
  skills.proposals.reject: [agentId, proposalId, expectedRevisionHash, correlationId, reason]
  skills.proposals.requestRevision: [agentId, targetAgentId, proposalId, expectedRevisionHash,
    instructions, sessionKey, sessionId, idempotencyKey]
  skills.proposals.revise: [agentId, proposalId, expectedRevisionHash, correlationId, content,
    "supportFiles[].path", "supportFiles[].content", description, goal, evidence]
  skills.proposals.update: [agentId, skillName, description, content, "supportFiles[].path",
    "supportFiles[].content", goal, evidence]
  skills.update: [skillKey, enabled, apiKey, env, agentId, source, slug, all, force,
    acknowledgeClawHubRisk]
  skills.upload.begin: [kind, slug, sizeBytes, sha256, force, idempotencyKey]
  skills.upload.chunk: [uploadId, offset, dataBase64]
  skills.upload.commit: [uploadId, sha256]
  system-event: [text, idempotencyKey, sessionKey, wake, deviceId, instanceId, host, ip, mode,
    version, platform, deviceFamily, modelIdentifier, lastInputSeconds, reason, roles, scopes, tags]
  talk.client.close: [sessionKey, voiceSessionId]
  talk.client.create: [sessionKey, voiceSessionId, voiceChangeId, provider, model, voice,
    vadThreshold, silenceDurationMs, prefixPaddingMs, reasoningEffort, mode, transport, brain,
    capabilities]
  talk.client.steer: [sessionKey, text, mode]
  talk.client.toolCall: [sessionKey, voiceSessionId, callId, name, args, relaySessionId]
  talk.client.transcript: [sessionKey, voiceSessionId, entryId, role, text, timestamp]
  talk.mode: [enabled, phase]
  talk.session.acknowledgeMark: [sessionId, markName]
  talk.session.appendAudio: [sessionId, audioBase64, timestamp]
  talk.session.cancelOutput: [sessionId, turnId, reason]
  talk.session.cancelTurn: [sessionId, turnId, reason]
  talk.session.close: [sessionId]
  talk.session.create: [sessionKey, voiceChangeId, capabilities, spawnedBy, provider, model, voice,
    language, vadThreshold, silenceDurationMs, prefixPaddingMs, reasoningEffort, mode, transport,
    brain, ttlMs]
  talk.session.endTurn: [sessionId, turnId]
  talk.session.join: [sessionId, token]
  talk.session.startTurn: [sessionId, turnId]
  talk.session.steer: [sessionId, sessionKey, text, mode]
  talk.session.submitToolResult: [sessionId, callId, result, options.suppressResponse,
    options.willContinue]
  talk.speak: [text, voiceId, modelId, outputFormat, speed, rateWpm, stability, similarity, style,
    speakerBoost, seed, normalize, language, latencyTier]
  talk.voice.complete: [changeId, voiceSessionId, outcome, error]
  talk.voice.get: [sessionKey, voiceSessionId]
  talk.voice.set: [sessionKey, voiceSessionId, voice]
  taskSuggestions.accept: [taskId, mode, cloudProfileId, cwd]
  taskSuggestions.create: [title, prompt, tldr, cwd, sessionKey, agentId]
  taskSuggestions.dismiss: [taskId, reason]
  tasks.cancel: [taskId, reason]
  tasks.dismiss: [taskIds]
  tasks.retry: [taskIds]
  terminal.attach: [sessionId]
  terminal.close: [sessionId]
  terminal.input: [sessionId, data]
  terminal.list: []
  terminal.open: [agentId, sessionKey, catalog.catalogId, catalog.hostId, catalog.threadId,
    catalog.agentId, catalog.sourceHomeId, cols, rows]
  terminal.resize: [sessionId, cols, rows]
  terminal.text: [sessionId]
  terminal.upload: [sessionId, name, contentBase64]
  themes.import: [id, definition.name, definition.description, definition.mascot,
    definition.workingPhrases, definition.critters, definition.avatarHat, definition.light,
    definition.dark, apply, mode]
  themes.set: [id, mode, appearance.accent, appearance.fontUi, appearance.fontChat]
  tools.github.authorize.cancel: [requestId]
  tools.github.authorize.poll: [requestId]
  tools.github.authorize.start: [scope, agentId]
  tools.github.configure: [scope, agentId, mode, secretName, gitAuthor.name, gitAuthor.email]
  tools.invoke: [name, args, sessionKey, agentId, confirm, idempotencyKey, conversationReadOrigin]
  transcripts.summarize: [selector]
  tts.convert: [text, channel, provider, modelId, voiceId]
  tts.disable: []
  tts.enable: []
  tts.setPersona: [persona]
  tts.setProvider: [provider]
  tts.speak: [text]
  ui.command: [command.kind, command.direction, command.sessionKey, command.visible, command.open,
    command.dock, command.panel, command.terminalSessionId, command.environmentId, command.portalId,
    sessionKey, agentId]
  update.hold: []
  update.report: [action, attemptId, previewDigest]
  update.run: [requester.channel, requester.accountId, requester.senderId, sessionKey,
    deliveryContext.channel, deliveryContext.to, deliveryContext.accountId,
    deliveryContext.threadId, note, continuationMessage, restartDelayMs, timeoutMs, target.kind,
    target.upstreamRef, target.upstreamSha]
  users.authConnect.answer: [profileId, connectId, stepId, value]
  users.authConnect.cancel: [profileId, connectId]
  users.authConnect.start: [profileId, provider, method]
  users.github.authorize.cancel: [requestId]
  users.github.authorize.poll: [requestId]
  users.github.authorize.start: []
  users.github.disconnect: []
  users.linkAuthProfile: [profileId, authProfileId]
  users.linkChannelIdentity: [profileId, identity.channelId, identity.accountId, identity.senderId]
  users.linkEmail: [email, targetProfileId]
  users.prefs.set: [entries, expectedEntries]
  users.selectModelAccount: [profileId, authProfileId]
  users.setAvatar: [profileId, mime, avatarBase64]
  users.setDisplayName: [profileId, displayName]
  users.setRole: [profileId, role]
  users.unlinkAuthProfile: [profileId, provider]
  users.unlinkChannelIdentity: [profileId, identity.channelId, identity.accountId,
    identity.senderId]
  voicewake.routing.set: [config]
  voicewake.set: [triggers]
  wake: [mode, text, sessionKey, agentId]
  web.login.start: [channel, force, timeoutMs, verbose, accountId]
  web.login.wait: [channel, sessionKey, timeoutMs, accountId, currentQrDataUrl]
  webSearch.test: [agentId, modelProvider, modelId, query, providerId]
  wiki.apply: [agentId, op, title, body, lookup, sourceIds, claims, contradictions, questions,
    confidence, status]
  wiki.bridge.import: [agentId]
  wiki.compile: [agentId]
  wiki.ingest: [agentId, inputPath, title]
  wiki.init: [agentId]
  wiki.lint: [agentId]
  wiki.obsidian.command: [agentId, id]
  wiki.obsidian.daily: [agentId]
  wiki.obsidian.open: [agentId, path]
  wiki.obsidian.search: [agentId, query]
  wiki.unsafeLocal.import: [agentId]
  wizard.cancel: [sessionId, closeInput]
  wizard.next: [sessionId, answer.stepId, answer.value]
  wizard.start: [mode, workspace, installDaemon, flow, channel]
  wizard.status: [sessionId]
  workboard.boards.archive: [id, archived]
  workboard.boards.delete: [id]
  workboard.boards.upsert: [id, name, description, clearAppearance, icon, color, automationJobId,
    defaultWorkspace, orchestration, archived]
  workboard.cards.archive: [id, archived, expectedUpdatedAt]
  workboard.cards.artifact: [id, label, url, path, mimeType]
  workboard.cards.attachments.add: [id, fileName, contentBase64, mimeType, note]
  workboard.cards.attachments.delete: [id, attachmentId]
  workboard.cards.block: [id, reason, ownerId, token]
  workboard.cards.bulk: [ids, archived, patch.title, patch.notes, patch.status, patch.priority,
    patch.labels, patch.agentId, patch.sessionKey, patch.runId, patch.taskId, patch.sourceUrl,
    patch.execution, patch.startedAt, patch.completedAt, patch.metadata, patch.templateId,
    patch.position, patch.tenant, patch.boardId, patch.createdByCardId, patch.idempotencyKey,
    patch.skills, patch.workspace, patch.workspaceAccess, patch.maxRuntimeSeconds, patch.maxRetries,
    patch.scheduledAt]
  workboard.cards.captureSession: [title, notes, status, priority, labels, agentId, sessionKey,
    runId, taskId, sourceUrl, execution, startedAt, completedAt, metadata, templateId, position,
    tenant, boardId, createdByCardId, idempotencyKey, skills, workspace, workspaceAccess,
    maxRuntimeSeconds, maxRetries, scheduledAt, parents]
  workboard.cards.claim: [id, ttlSeconds, ownerId, token]
  workboard.cards.comment: [id, body]
  workboard.cards.complete: [id, summary, proof, proofId, artifacts, createdCardIds, ownerId, token]
  workboard.cards.create: [title, notes, status, priority, labels, agentId, sessionKey, runId,
    taskId, sourceUrl, execution, startedAt, completedAt, metadata, templateId, position, tenant,
    boardId, createdByCardId, idempotencyKey, skills, workspace, workspaceAccess, maxRuntimeSeconds,
    maxRetries, scheduledAt, parents]
  workboard.cards.decompose: [id, summary, completeParent, "children[].title", "children[].notes",
    "children[].status", "children[].priority", "children[].labels", "children[].agentId",
    "children[].sessionKey", "children[].runId", "children[].taskId", "children[].sourceUrl",
    "children[].execution", "children[].startedAt", "children[].completedAt", "children[].metadata",
    "children[].templateId", "children[].position", "children[].tenant", "children[].boardId",
    "children[].createdByCardId", "children[].idempotencyKey", "children[].skills",
    "children[].workspace", "children[].workspaceAccess", "children[].maxRuntimeSeconds",
    "children[].maxRetries", "children[].scheduledAt", "children[].parents"]
  workboard.cards.delete: [id, expectedUpdatedAt]
  workboard.cards.diagnostics.refresh: []
  workboard.cards.dispatch: [boardId]
  workboard.cards.dispatchWithOptions: [boardId, maxStarts]
  workboard.cards.heartbeat: [id, note, ownerId, token]
  workboard.cards.link: [id, type, targetCardId, url, title]
  workboard.cards.linkDependency: [parentId, childId]
  workboard.cards.move: [id, status, position, expectedUpdatedAt]
  workboard.cards.promote: [id, reason, force]
  workboard.cards.proof: [id, label, command, url, note, status]
  workboard.cards.protocolViolation: [id, detail, sessionKey, runId]
  workboard.cards.reassign: [id, agentId, status, reason, resetFailures]
  workboard.cards.reclaim: [id, reason, status]
  workboard.cards.release: [id, status, ownerId, token]
  workboard.cards.specify: [id, summary, title, notes, status, priority, labels, agentId,
    sessionKey, runId, taskId, sourceUrl, execution, startedAt, completedAt, metadata, templateId,
    position, tenant, boardId, createdByCardId, idempotencyKey, skills, workspace, workspaceAccess,
    maxRuntimeSeconds, maxRetries, scheduledAt]
  workboard.cards.start: [id, boardId, provider, model]
  workboard.cards.unblock: [id]
  workboard.cards.update: [id, expectedUpdatedAt, title, notes, status, priority, labels, agentId,
    sessionKey, runId, taskId, sourceUrl, execution, startedAt, completedAt, metadata, templateId,
    position, tenant, boardId, createdByCardId, idempotencyKey, skills, workspace, workspaceAccess,
    maxRuntimeSeconds, maxRetries, scheduledAt, patch.title, patch.notes, patch.status,
    patch.priority, patch.labels, patch.agentId, patch.sessionKey, patch.runId, patch.taskId,
    patch.sourceUrl, patch.execution, patch.startedAt, patch.completedAt, patch.metadata,
    patch.templateId, patch.position, patch.tenant, patch.boardId, patch.createdByCardId,
    patch.idempotencyKey, patch.skills, patch.workspace, patch.workspaceAccess,
    patch.maxRuntimeSeconds, patch.maxRetries, patch.scheduledAt]
  workboard.cards.workerLog: [id, message, level, sessionKey, runId]
  workboard.notifications.advance: [subscriptionId, boardId, cardId, limit]
  workboard.notifications.delete: [id]
  workboard.notifications.subscribe: [boardId, cardId, sessionKey, runId, target, eventKinds]
  worker.desktop.launch: [environmentId, app]
  worker.desktop.observe: [environmentId, control]
  worktrees.branches: [repoRoot, includeRepositoryStatus]
  worktrees.create: [repoRoot, name, baseRef]
  worktrees.gc: []
  worktrees.remove: [id, force]
  worktrees.restore: [id]
