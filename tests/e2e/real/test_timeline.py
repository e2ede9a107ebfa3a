"""A token's timeline follows its turn into the agent's tools."""

import uuid

from support import say, tool


def test_a_timeline_and_a_report_have_the_tool_calls_of_a_token_s_turn(hardened):
    client = hardened.connect("chat", subject="night-shift")
    command = f"echo {uuid.uuid4().hex}"
    hardened.gateway.model.run(client, tool("exec", command=command), say("done"))

    story = hardened.cli("audit", "timeline", client.token.id).stdout
    assert story.index("minted") < story.index("chat.send") < story.index(command)
    assert command in hardened.cli("audit", "report", "--token", client.token.id).stdout
