"""A hermes worker in Python, on redis-py alone. It serves the agent `word_count`."""

import json
import os
import threading
import time
import uuid
from typing import Any

import redis

NAME = "word_count"
CARD = {
    "description": "Counts the words in a text.",
    "input_schema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "output_schema": {"type": "object", "properties": {"words": {"type": "integer"}}, "required": ["words"]},
}


def process(content: Any) -> Any:
    return {"words": len(content["text"].split())}


NAMESPACE = os.environ.get("NAMESPACE", "hermes")
LANES = [f"{NAMESPACE}:requests:{NAME}:{priority}" for priority in ("high", "normal", "low")]
WORKER, LEASE_SECONDS = uuid.uuid4().hex, 10
# redis-py's annotations cover its asynchronous client too, so no reply has a usable type.
db: Any = redis.Redis.from_url(os.environ.get("REDIS_URL", "redis://127.0.0.1:6379"), protocol=2)


def register() -> None:
    db.hset(f"{NAMESPACE}:agents", NAME, json.dumps(CARD))
    for lane in LANES:
        try:
            db.xgroup_create(lane, "workers", id="0", mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise


def keep_leases() -> None:
    """Says each second that this worker is alive, so that its entries are not taken over however slow it is."""
    while True:
        try:
            db.zadd(f"{NAMESPACE}:workers:{NAME}", {WORKER: db.time()[0] + LEASE_SECONDS})
            for lane in LANES:
                for held in db.xpending_range(lane, "workers", "-", "+", 10, WORKER):
                    db.xclaim(lane, "workers", WORKER, 0, [held["message_id"]], justid=True)
        except redis.RedisError as error:
            print(error)
        time.sleep(1)


def answer(lane: str, entry: bytes, fields: dict[bytes, bytes]) -> None:
    # One transaction, so the entry is acknowledged only if its reply is stored.
    done = db.pipeline(transaction=True)
    try:
        request = json.loads(fields[b"envelope"])
        tenant = request.get("metadata", {}).get("tenant", "").replace("%", "%25").replace(":", "%3A")
        message = f"{NAMESPACE}:message:{NAME}:{tenant}:{request['message_id']}"
    except (AttributeError, KeyError, ValueError) as error:
        reply = json.dumps({"error": {"kind": "bad_input", "message": repr(error)}})
        done.xadd(f"{NAMESPACE}:dead:{NAME}", {b"reason": repr(error).encode(), **fields}, maxlen=10_000)
    else:
        reply = db.hget(message, "reply") or run(request.get("content"))
        done.hset(message, "reply", reply).expire(message, 3600)
    if b"caller" in fields:
        replies = f"{NAMESPACE}:replies:".encode() + fields[b"caller"]
        done.xadd(replies, {"tag": fields.get(b"tag", b""), "envelope": reply}).expire(replies, 3600)
    done.xack(lane, "workers", entry).xdel(lane, entry).execute()


def run(content: Any) -> str:
    try:
        return json.dumps({"content": process(content)})
    except Exception as error:  # noqa: BLE001 - whatever goes wrong is the caller's to hear of
        return json.dumps({"error": {"kind": "permanent", "message": repr(error)}})


def serve() -> None:
    register()
    read("0")  # this worker's own entries, which an outage left unanswered
    while True:
        for lane in LANES:
            for entry, fields in db.xautoclaim(lane, "workers", WORKER, LEASE_SECONDS * 1000, count=1)[1]:
                answer(lane, entry, fields)
        read(">", count=1, block=1000)


def read(start: str, **limits: int) -> None:
    for lane, entries in db.xreadgroup("workers", WORKER, dict.fromkeys(LANES, start), **limits):
        for entry, fields in entries:
            answer(lane, entry, fields)


if __name__ == "__main__":
    register()
    threading.Thread(target=keep_leases, daemon=True).start()
    while True:
        try:
            serve()
        except redis.RedisError as error:
            print(error)
            time.sleep(1)
