"""Applies labels to a model."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from filterd.context import Context
from filterd.decision import Ballot, ballots_for, weighed_scores
from filterd.learning.combine import COMBINER
from filterd.learning.label import Label, Lesson
from filterd.learning.model import Model
from filterd.learning.trust import shared_weight
from filterd.pipeline import Pipeline


class Prepared(NamedTuple):
    context: Context
    screened: list[Ballot]
    label: Label


async def prepare(pipeline: Pipeline, model: Model, lessons: Sequence[Lesson]) -> list[Prepared]:
    """Runs each stage that needs no model for all lessons in a row, while it is in the processor's caches."""
    contexts = [pipeline.context(lesson.message, model) for lesson in lessons]
    for context, lesson in zip(contexts, lessons, strict=True):
        context.facts = MappingProxyType(lesson.facts)
        await pipeline.dispatcher.run(pipeline.calls["read"], context)
    screened = [await _weighed(pipeline, "screen", context) for context in contexts]
    # As a call of the reader, so that a message which breaks the features cannot stop the learner.
    extract = [pipeline.calls["read"][0]._replace(function=lambda features: None, arguments=("features",))]
    for context in contexts:
        await pipeline.add_features(context)
        await pipeline.dispatcher.run(extract, context)
    return list(map(Prepared, contexts, screened, [lesson.label for lesson in lessons]))


async def _weighed(pipeline: Pipeline, hook: str, context: Context) -> list[Ballot]:
    return await pipeline.ballots([call for call in pipeline.calls[hook] if call.plugin.weighed], context)


async def learn(pipeline: Pipeline, prepared: Prepared) -> None:
    """The votes are taken first, since only those on a message not yet learned show what a voter is worth."""
    context, screened, label = prepared
    scores = weighed_scores(ballots_for(screened + await _weighed(pipeline, "classify", context), None))
    arrays = context.model.arrays[COMBINER]
    context.expected = pipeline.combiner.expected(arrays, scores)
    weight = shared_weight(arrays, label, context.expected, pipeline.config.learning)
    context.label = replace(label, weight=weight)
    pipeline.combiner.learn(arrays, scores, context.label)
    await pipeline.dispatcher.run(pipeline.calls["retrain"], context)
