"""Calls hermes from grpcio, over TLS, and checks what it answers."""

import json
import os
import sys
from collections.abc import Callable

import grpc
from hermes.v1.agent_pb2 import DescribeRequest, Envelope
from hermes.v1.agent_pb2_grpc import AgentStub

TOKEN = [("authorization", "Bearer open-sesame")]


def status_of(call: Callable[[], object]) -> grpc.StatusCode:
    try:
        call()
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


credentials = grpc.ssl_channel_credentials(os.environ["AUTHORITY"].encode())
agent = AgentStub(grpc.secure_channel(sys.argv[1], credentials, [("grpc.enable_http_proxy", 0)]))

content = ["茶", 2**64 - 1]
request = Envelope(
    message_id="m-1",
    request_id="tr-20270102-0001",
    parent_span_id="above",
    recipient="served.echo",
    content_json=json.dumps(content),
    metadata_json='{"priority": 3}',
)
for _ in range(2):
    reply = agent.Send(request, metadata=TOKEN)
    assert json.loads(reply.content_json) == content, reply
    assert (reply.request_id, reply.parent_span_id) == ("tr-20270102-0001", "above"), reply
    assert reply.message_type == "task.result" and not reply.HasField("error"), reply

error = agent.Send(Envelope(recipient="served.fussy"), metadata=TOKEN).error
assert (error.kind, error.message, error.recipient) == ("permanent", "no", "served.fussy"), error
assert agent.Send(Envelope(recipient="hidden"), metadata=TOKEN).error.kind == "unknown_recipient"
assert json.loads(agent.Describe(DescribeRequest(recipient="served.echo"), metadata=TOKEN).json)["idempotent"]
assert status_of(lambda: agent.Cancel(request, metadata=TOKEN)) == grpc.StatusCode.OK

assert status_of(lambda: agent.Send(request)) == grpc.StatusCode.UNAUTHENTICATED
malformed = Envelope(recipient="served.echo", content_json="{")
assert status_of(lambda: agent.Send(malformed, metadata=TOKEN)) == grpc.StatusCode.INVALID_ARGUMENT
# The deadline crosses, so it ends the run too. Either side may be the first to say so.
status_of(lambda: agent.Send(Envelope(message_id="late", recipient="served.stuck"), metadata=TOKEN, timeout=1))
