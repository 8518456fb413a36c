"""An agent with a shell, on any OpenAI-compatible endpoint, with Hookwell as its gates and memory.

OPENAI_BASE_URL=… OPENAI_API_KEY=… python agent.py MODEL PROMPT
"""

import asyncio
import json
import os
import subprocess
import sys
import uuid
from typing import Any

from openai import AsyncOpenAI

import hookwell

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOLS: Any = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]


async def run_tool(session: hookwell.Session, call: hookwell.Json, input: hookwell.Json) -> None:
    outcome = await session.dispatch("tool.before", {**call, "input": input})
    if outcome.question_id:  # Nobody is here to ask. With the console: session.wait_for_answer.
        await session.answer(outcome.question_id, allow=False)
    status, output = 1, f"blocked: {outcome.reason}"
    if outcome.decision == "allow":
        command = (outcome.data["input"] if outcome.data else input)["command"]
        status, output = await asyncio.to_thread(subprocess.getstatusoutput, command)
    await session.dispatch("tool.after", {**call, "output": output, "is_error": status != 0})


async def main(model: str, prompt: str) -> None:
    async with hookwell.spawn() as client, AsyncOpenAI() as llm:
        session = await client.open(os.environ.get("SESSION") or str(uuid.uuid4()))
        await session.dispatch("session.start", {"cwd": os.getcwd(), "runtime": "example"})
        going = (await session.dispatch("user.message", {"text": prompt})).decision == "allow"
        await session.dispatch("turn.start")
        step = 0
        while going:
            await session.dispatch("model.before")
            messages = (await session.context("openai"))["messages"]
            request = llm.chat.completions.stream(model=model, messages=messages, tools=TOOLS)
            async with session.stream(1, step := step + 1) as attempt, request as stream:
                async for event in stream:
                    if event.type == "content.delta":
                        await attempt.text(event.delta)
                        print(event.delta, end="", flush=True)
                reply = (await stream.get_final_completion()).choices[0].message
                await attempt.commit(said := {"text": reply.content or ""})
            for call in reply.tool_calls or []:
                names = {"call_id": call.id, "tool": call.function.name}
                await run_tool(session, names, json.loads(call.function.arguments))
            if not reply.tool_calls:
                going = (await session.dispatch("turn.stop", said)).decision == "deny"
        await session.dispatch("turn.end")


asyncio.run(main(*sys.argv[1:]))
