"""A Pydantic AI agent whose own function is behind the gate: `python framework_agent.py`.

It needs no executor. If the gate has keys, the agent's needs `own_tools = true`.
"""

import os
from typing import Annotated

from pydantic import Field
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from toolgate import Gate

MODEL_URL = os.environ.get("MODEL_URL", "http://127.0.0.1:8471")


def forecast(city: str, days: Annotated[int, Field(ge=1, le=7)]) -> str:
    """Forecast the weather."""
    return f"{days} days of sun in {city}"


model = OpenAIChatModel("stand-in", provider=OpenAIProvider(base_url=f"{MODEL_URL}/v1", api_key="unused"))
gate = Gate(key=os.environ.get("TOOLGATE_AGENT_TOKEN"))
agent = Agent(model, tools=[forecast], capabilities=[gate.pydantic_ai()])

if __name__ == "__main__":
    print(agent.run_sync("What will the weather be in Oslo this month?").output)
