"""What each vendor's API would answer, whole and as events, for a text and some tool calls."""

import json


def pieces(arguments):
    text = json.dumps(arguments)
    return [text[at:at + 7] for at in range(0, len(text), 7)]


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def typed_events(events):
    return [event(each, each["type"]) for each in events]


class Chat:
    name, dialect, stops = "chat", "openai", ("stop", "tool_calls")
    usage = {"prompt_tokens": 1000, "completion_tokens": 200}

    def path(model, stream):
        return "/v1/chat/completions"

    def whole(text, calls):
        message = {"role": "assistant", "content": text or None, "tool_calls": [
            {"id": id, "type": "function",
             "function": {"name": name, "arguments": json.dumps(args)}}
            for id, name, args in calls]}
        return {"id": "c", "usage": Chat.usage,
                "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}

    def chunks(text, entries):
        deltas = [{"role": "assistant", "content": text or None}]
        deltas += [{"tool_calls": [entry]} for entry in entries]
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls"})
        return [*(event({"id": "c", "choices": [choice]}) for choice in choices),
                event({"id": "c", "choices": [], "usage": Chat.usage}), "data: [DONE]\n\n"]

    def events(text, calls):
        entries = []
        for index, (id, name, args) in enumerate(calls):
            entries.append({"index": index, "id": id, "type": "function",
                            "function": {"name": name, "arguments": ""}})
            entries += [{"index": index, "function": {"arguments": each}} for each in pieces(args)]
        return Chat.chunks(text, entries)


class Responses:
    name, dialect, stops = "responses", "openai", ("completed", "completed")

    def path(model, stream):
        return "/v1/responses"

    def whole(text, calls):
        part = {"type": "output_text", "text": text, "annotations": []}
        output = [{"id": "msg_1", "type": "message", "role": "assistant", "content": [part]}]
        output = output if text else []
        output += [{"id": f"fc_{id}", "type": "function_call", "status": "completed", "call_id": id,
                    "name": name, "arguments": json.dumps(args)} for id, name, args in calls]
        return {"id": "resp_1", "object": "response", "status": "completed", "output": output,
                "usage": {"input_tokens": 1000, "output_tokens": 200}}

    def events(text, calls):
        whole = Responses.whole(text, calls)
        events = [("created", {"response": whole | {"status": "in_progress", "output": [],
                                                    "usage": None}})]
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index, "item_id": item["id"]}
            if item["type"] == "message":
                place["content_index"] = 0
                first = item | {"content": []}
                middle = [("content_part.added", {"part": item["content"][0] | {"text": ""}}),
                          ("output_text.delta", {"delta": text})]
            else:
                first = item | {"arguments": "", "status": "in_progress"}
                middle = [("function_call_arguments.delta", {"delta": each})
                          for each in pieces(json.loads(item["arguments"]))]
                middle.append(("function_call_arguments.done", {"arguments": item["arguments"]}))
            events += [("output_item.added", {"output_index": index, "item": first}),
                       *((kind, place | members) for kind, members in middle),
                       ("output_item.done", {"output_index": index, "item": item})]
        events.append(("completed", {"response": whole}))
        return typed_events({"type": f"response.{kind}", "sequence_number": number} | members
                            for number, (kind, members) in enumerate(events))


class Anthropic:
    name, dialect, stops = "anthropic", "anthropic", ("end_turn", "tool_use")

    def path(model, stream):
        return "/v1/messages"

    def whole(text, calls):
        content = [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": id, "name": name, "input": args}
                    for id, name, args in calls]
        return {"id": "msg_1", "type": "message", "role": "assistant", "content": content,
                "stop_reason": "tool_use", "usage": {"input_tokens": 1000, "output_tokens": 200}}

    def events(text, calls):
        whole = Anthropic.whole(text, calls)
        events = [{"type": "message_start",
                   "message": whole | {"content": [], "stop_reason": None}}]
        for index, block in enumerate(whole["content"]):
            if block["type"] == "text":
                first, deltas = block | {"text": ""}, [{"type": "text_delta", "text": text}]
            else:
                first = block | {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": each}
                          for each in pieces(block["input"])]
            events += [{"type": "content_block_start", "index": index, "content_block": first},
                       *({"type": "content_block_delta", "index": index, "delta": delta}
                         for delta in deltas),
                       {"type": "content_block_stop", "index": index}]
        events += [{"type": "message_delta", "delta": {"stop_reason": "tool_use"},
                    "usage": {"output_tokens": 200}}, {"type": "message_stop"}]
        return typed_events(events)


class Gemini:
    name, dialect, stops = "gemini", "gemini", ("STOP", "STOP")

    def path(model, stream):
        return f"/v1beta/models/{model}:{'streamGenerateContent' if stream else 'generateContent'}"

    def parts(text, calls):
        parts = [{"functionCall": {"id": id, "name": name, "args": args}}
                 for id, name, args in calls]
        parts[0]["thoughtSignature"] = "c2lnbmVk"
        return ([{"text": text}] if text else []) + parts

    def reply(parts, **ending):
        return {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}} | ending],
                "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 200}}

    def whole(text, calls):
        return Gemini.reply(Gemini.parts(text, calls), finishReason="STOP")

    def events(text, calls):
        *parts, last = Gemini.parts(text, calls)
        return [*(event(Gemini.reply([part])) for part in parts),
                event(Gemini.reply([last], finishReason="STOP"))]


APIS = Chat, Responses, Anthropic, Gemini
