#include "cli/harden_gateway.h"

#include <stdio.h>

#include "host/gateway.h"
#include "host/harden/note.h"
#include "host/harden/own_keys.h"
#include "host/harden/running.h"

#define COMMAND "gatelatch gateway run"

static bool
can_ask(const struct cli *cli)
{
	return !cli->yes && !cli->json && !cli_has(cli, "dry-run") && isatty(STDIN_FILENO);
}

static bool
plan_jail(struct jailing *jailing, json_t *losses, struct error *err)
{
	struct error obstacle;
	json_auto_t *lacks = gateway_lacks(jailing->oc, &obstacle);
	json_t *lack;
	size_t i;

	jailing->wanted = lacks != NULL;
	if (!lacks)
		harden_note(losses, "gateway", "its own jail", obstacle.text,
		            "mend that, and run this again");
	json_array_foreach (lacks, i, lack)
		harden_note(losses, "gateway", json_get_str(lack, "name"),
		            json_get_str(lack, "why"), json_get_str(lack, "fix"));
	if (cli_has(jailing->cli, "move-keys"))
		return lacks ? (jailing->moves = own_keys_find(jailing->oc, jailing->site->config,
		                                               losses, err)) != NULL
		             : error_set(err, "no key can move, since %s", obstacle.text);
	return true;
}

/*
 * It is only an offer, so one that cannot be made is no error. A gateway that would go on running
 * outside its jail gets none: without its keys it falls silent, and takes minutes to stop.
 */
static void
offer_move(struct jailing *jailing, json_t *losses)
{
	struct error ignored;

	if (jailing->wanted && !jailing->moves && can_ask(jailing->cli) &&
	    (jailing->service.name || !jailing->runs_outside))
		jailing->moves =
		    own_keys_find(jailing->oc, jailing->site->config, losses, &ignored);
}

bool
jailing_plan(struct jailing *jailing, json_t *losses, struct error *err)
{
	bool jails = losses && !cli_has(jailing->cli, "tools-only");

	if (!jails && cli_has(jailing->cli, "move-keys"))
		return error_as(err, REASON_USAGE,
		                "--move-keys needs the gateway's jail; leave out one flag");
	jailing->returns = !jails && own_keys_moved(jailing->site->config);
	if ((jails && !plan_jail(jailing, losses, err)) ||
	    !service_plan(&jailing->service, jailing->oc, jailing->site, jailing->wanted, err))
		return false;
	offer_move(jailing, losses);
	/* A fault must not take a gateway out of the jail that it has. */
	return !jails || jailing->wanted ||
	       (jailing->service.before.len == 0 && !own_keys_moved(jailing->site->config)) ||
	       error_set(err, "the gateway could not start in its jail: %s",
	                 json_get_str(json_array_get(losses, json_array_size(losses) - 1), "why"));
}

void
jailing_show(const struct jailing *jailing)
{
	const struct service *service = &jailing->service;
	const json_t *move;
	size_t i;

	if (service_changes(service) && service->text.len > 0) {
		cli_say("%s will restart in a jail, by %s:", service->name, service->drop_in);
		cli_show(slice_trim(buf_slice(&service->text)));
	} else if (service_changes(service)) {
		cli_say("%s will restart outside its jail.", service->name);
	}
	json_array_foreach (jailing->moves, i, move)
		cli_say("The key of %s can move to the daemon, for %s alone.",
		        json_get_str(move, "what"), json_get_str(move, "url"));
	if (jailing->returns)
		cli_say("The gateway will get its keys back.");
}

bool
jailing_changes(const struct jailing *jailing)
{
	return service_changes(&jailing->service) || jailing->returns ||
	       json_array_size(jailing->moves) > 0;
}

static bool
move_keys(struct jailing *jailing, struct error *err)
{
	autobuf struct buf notes = { 0 };
	struct error declined;

	if (json_array_size(jailing->moves) > 0 && !cli_has(jailing->cli, "move-keys") &&
	    !cli_confirm(jailing->cli, "Move those keys too, and leave placeholders?", &declined))
		json_array_clear(jailing->moves);
	if (json_array_size(jailing->moves) == 0)
		return true;
	if (!own_keys_move(jailing->moves, jailing->oc, jailing->site->config, &notes, err))
		return false;
	cli_say_lines(buf_slice(&notes));
	return true;
}

/* Always false. err says why it was needed. */
static bool
put_back(const struct jailing *jailing, struct error *err)
{
	const struct service *service = &jailing->service;
	struct error why = *err;

	if (json_array_size(jailing->moves) > 0 &&
	    !own_keys_return(jailing->oc, jailing->site->config, err))
		return error_wrap(
		    err,
		    "%s; run `gatelatch harden --tools-only`, since the keys did not come back",
		    why.text);
	/* What systemctl says again would add nothing. */
	if (service->name)
		(void)!service_apply(service, &service->before, err);
	return error_set(
	    err,
	    "the agent's tools are jailed, but the gateway's service and keys are as before: %s",
	    why.text);
}

bool
jailing_apply(struct jailing *jailing, bool was_running, struct error *err)
{
	const struct service *service = &jailing->service;

	if (!jailing->wanted)
		return (!jailing->returns ||
		        own_keys_return(jailing->oc, jailing->site->config, err)) &&
		       (!service_changes(service) || service_apply(service, &service->text, err));
	if (!move_keys(jailing, err))
		return put_back(jailing, err);
	if (!service->name || !jailing_changes(jailing))
		return true;
	return (service_apply(service, &service->text, err) &&
	        (!was_running ||
	         running_confirm_jailed(jailing->site, jailing->oc, service->name, err))) ||
	       put_back(jailing, err);
}

void
jailing_tell(const struct jailing *jailing, json_t *report)
{
	const struct service *service = &jailing->service;
	json_auto_t *moved = json_array();

	for (size_t i = 0; i < json_array_size(jailing->moves); i++)
		json_array_append(moved,
		                  json_object_get(json_array_get(jailing->moves, i), "what"));
	if (report)
		json_object_update_new(
		    report,
		    json_pack("{ss* ss* ss* sO}", "service", service->name, "dropIn",
		              jailing->wanted ? service->drop_in : NULL, "command",
		              jailing->wanted && !service->name ? COMMAND : NULL, "keys", moved));
	else if (jailing->wanted && service->name)
		cli_say(
		    "%s starts the gateway in a jail. Use OpenClaw's CLI through `gatelatch exec`.",
		    service->name);
	else if (jailing->wanted && !running_is_jailed(jailing->site))
		cli_say("The gateway has no service. To jail it too, %sstart it with: " COMMAND
		        "%s",
		        jailing->runs_outside ? "stop it and " : "",
		        json_array_size(moved) > 0 ? "; it has its keys only there" : "");
	if (!report && jailing->wanted && !own_keys_moved(jailing->site->config) &&
	    json_array_size(moved) == 0)
		cli_say("`gatelatch harden --move-keys` takes a jailed gateway's keys out of its "
		        "reach.");
}

void
jailing_free(struct jailing *jailing)
{
	service_free(&jailing->service);
	json_decref(jailing->moves);
}
