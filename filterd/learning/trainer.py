"""Applies one label to a model."""

from types import MappingProxyType

from filterd.learning.label import Label
from filterd.learning.model import Model
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.verdict import Facts


async def learn(pipeline: Pipeline, model: Model, message: Message, facts: Facts, label: Label) -> None:
    context = pipeline.context(message, model)
    context.facts, context.label = MappingProxyType(facts), label
    await pipeline.add_features(context)
    await pipeline.dispatcher.run(pipeline.calls["retrain"], context)
