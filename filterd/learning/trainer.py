"""Applies one label to a model."""

from types import MappingProxyType

from msgspec.structs import replace

from filterd.decision import ballots_for, weighed_scores
from filterd.learning.combine import COMBINER
from filterd.learning.label import Label
from filterd.learning.model import Model
from filterd.learning.trust import shared_weight
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.verdict import Facts


async def learn(pipeline: Pipeline, model: Model, message: Message, facts: Facts, label: Label) -> None:
    """The votes are taken first, since only those on a message not yet learned show what a voter is worth."""
    context = pipeline.context(message, model)
    context.facts = MappingProxyType(facts)
    await pipeline.add_features(context)
    voters = [call for hook in ("screen", "classify") for call in pipeline.calls[hook] if call.plugin.weighed]
    scores = weighed_scores(ballots_for(await pipeline.ballots(voters, context), None))
    arrays = model.arrays[COMBINER]
    context.expected = pipeline.combiner.expected(arrays, scores)
    weight = shared_weight(arrays, label, context.expected, pipeline.config.learning)
    context.label = replace(label, weight=weight)
    pipeline.combiner.learn(arrays, scores, context.label)
    await pipeline.dispatcher.run(pipeline.calls["retrain"], context)
