"""Small agents on real SDKs and frameworks.

`python framework_agents.py FRAMEWORK` runs each of its agents in a capture whose session id is its name.
An agent gets a question, which the stub answers with a call of `tide`, and then with text.
"""

import asyncio
import inspect
import sys
from functools import partial

import ctx_sidecar

RULES = "You are the harbour's clerk. Answer in one line."
GPT, CLAUDE = "gpt-4.1", "claude-sonnet-4-5"
SCHEMA = {"type": "object", "properties": {"place": {"type": "string"}}, "required": ["place"]}
TIDE = {"name": "tide", "description": "The height of the tide."}
CHAT_TOOLS = [{"type": "function", "function": TIDE | {"parameters": SCHEMA}}]
COUNTED = {"stream": True, "stream_options": {"include_usage": True}}


def tide(place: str) -> str:
    """The height of the tide."""
    return f"3.2 metres at {place}"


def chat(question):
    return [{"role": "system", "content": RULES}, {"role": "user", "content": question}]


def openai_sdk():
    from openai import AsyncOpenAI, DefaultAioHttpClient, OpenAI

    def completions(question):
        ask, messages = partial(OpenAI().chat.completions.create, model=GPT, tools=CHAT_TOOLS), chat(question)
        reply = ask(messages=messages).choices[0].message
        result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": tide("the pier")}
        list(ask(messages=[*messages, reply, result], **COUNTED))

    async def over_aiohttp(question):
        async with AsyncOpenAI(http_client=DefaultAioHttpClient()) as client:
            async for _ in await client.chat.completions.create(
                model=GPT, messages=chat(question), **COUNTED
            ):
                pass

    async def responses(question):
        async with AsyncOpenAI().responses.stream(model=GPT, instructions=RULES, input=question) as stream:
            await stream.get_final_response()

    def chained(question):
        ask = partial(
            OpenAI().responses.create, model=GPT, tools=[{"type": "function", **TIDE, "parameters": SCHEMA}]
        )
        first = ask(input=question, instructions="These are not carried over.")
        result = {
            "type": "function_call_output",
            "call_id": first.output[0].call_id,
            "output": tide("the pier"),
        }
        *_, second = ask(input=[result], previous_response_id=first.id, stream=True)
        ask(input="And tomorrow?", instructions=RULES, previous_response_id=second.response.id)

    return [completions, over_aiohttp, responses, chained]


def anthropic_sdk():
    from anthropic import Anthropic, AsyncAnthropic

    common = {"model": CLAUDE, "max_tokens": 99, "system": RULES}

    def messages(question):
        client, tools, history = Anthropic(), [TIDE | {"input_schema": SCHEMA}], chat(question)[1:]
        reply = client.messages.create(**common, tools=tools, messages=history)
        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": tide("the pier")}
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
        with client.messages.stream(**common, tools=tools, messages=history) as stream:
            stream.get_final_message()
        client.messages.count_tokens(model=CLAUDE, messages=[{"role": "user", "content": "no model call"}])

    async def streamed(question):
        async for _ in await AsyncAnthropic().messages.create(
            **common, messages=chat(question)[1:], stream=True
        ):
            pass

    return [messages, streamed]


def google_sdk():
    from google.genai import Client

    def streamed(question):
        with Client() as client:
            config = {"system_instruction": RULES}
            list(
                client.models.generate_content_stream(
                    model="gemini-2.5-pro", contents=question, config=config
                )
            )

    return [streamed]


def openai_agents():
    from agents import Agent, Runner, function_tool

    agent = Agent(name="clerk", instructions=RULES, model=GPT, tools=[function_tool(tide)])

    def run_sync(question):
        Runner.run_sync(agent, question)

    async def streamed(question):
        async for _ in Runner.run_streamed(agent, question).stream_events():
            pass

    return [streamed, run_sync]


def pydantic_ai():
    from pydantic_ai import Agent

    def run_sync(question):
        Agent(f"openai-chat:{GPT}", instructions=RULES, tools=[tide]).run_sync(question)

    async def streamed(question):
        async with Agent(f"anthropic:{CLAUDE}", instructions=RULES, tools=[tide]).run_stream(question) as run:
            await run.get_output()

    async def gemini(question):
        await Agent("google:gemini-2.5-pro", instructions=RULES, tools=[tide]).run(question)

    return [run_sync, streamed, gemini]


def langchain():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    def invoked(question):
        create_agent(f"anthropic:{CLAUDE}", [tide], system_prompt=RULES).invoke({"messages": question})

    async def streamed(question):
        agent = create_agent(ChatOpenAI(model=GPT, stream_usage=True), [tide], system_prompt=RULES)
        async for _ in agent.astream({"messages": question}, stream_mode="messages"):
            pass

    def in_its_threads(question):
        ChatOpenAI(model=GPT).batch([chat(question)] * 2)

    return [invoked, streamed, in_its_threads]


def litellm():
    from litellm import acompletion, completion

    def gpt(question):
        completion(model=GPT, messages=chat(question), tools=CHAT_TOOLS)

    def claude_streamed(question):
        list(completion(model=f"anthropic/{CLAUDE}", messages=chat(question), tools=CHAT_TOOLS, stream=True))

    async def gpt_streamed(question):
        async for _ in await acompletion(model=GPT, messages=chat(question), **COUNTED):
            pass

    async def claude(question):
        await acompletion(model=f"anthropic/{CLAUDE}", messages=chat(question))

    return [gpt, claude_streamed, gpt_streamed, claude]


FRAMEWORKS = {
    each.__name__: each
    for each in (openai_sdk, anthropic_sdk, google_sdk, openai_agents, pydantic_ai, langchain, litellm)
}

if __name__ == "__main__":
    for agent in FRAMEWORKS[sys.argv[1]]():
        with ctx_sidecar.capture("my-agent", agent.__name__):
            outcome = agent(f"How high is the tide? <{agent.__name__}>")
            if inspect.iscoroutine(outcome):
                asyncio.run(outcome)
        print(agent.__name__)
