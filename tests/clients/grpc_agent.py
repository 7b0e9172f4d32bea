"""An agent on grpcio, from the published .proto. It prints its address."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
from hermes.v1.agent_pb2 import Card, DescribeRequest, Envelope, Error
from hermes.v1.agent_pb2_grpc import AgentServicer, add_AgentServicer_to_server


class Far(AgentServicer):
    def Send(self, request: Envelope, context: grpc.ServicerContext) -> Envelope:
        headers = dict(context.invocation_metadata())
        if headers.get("authorization") != "Bearer open-sesame":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "no token")
        if request.action == "busy":
            return Envelope(error=Error(kind="rate_limited", message="later", retryable=True))
        if request.action == "crash":
            raise RuntimeError("as asked")
        metadata = json.loads(request.metadata_json)
        seen = {
            "ids": [request.message_id, request.request_id, request.span_id, request.parent_span_id],
            "from": request.sender,
            "to": f"{request.recipient}.{request.action}",
            "type": request.message_type,
            "content": json.loads(request.content_json),
            "priority": metadata["priority"],
            "dated": request.created_at.endswith("Z"),
            "traced": headers["traceparent"] == metadata["traceparent"],
        }
        return Envelope(content_json=json.dumps(seen), metadata_json='{"input_tokens": 7}')

    def Describe(self, request: DescribeRequest, context: grpc.ServicerContext) -> Card:
        return Card(json=json.dumps({"description": "Says what it was sent."}))


server = grpc.server(ThreadPoolExecutor(4))
add_AgentServicer_to_server(Far(), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(f"127.0.0.1:{port}", flush=True)
server.wait_for_termination()
