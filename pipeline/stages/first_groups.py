"""The groups that the report leads with, for a data set that has no labels."""

from pipeline.classify.best.settings import BestSettings
from pipeline.classify.best.spread import text_vectors
from pipeline.discover.groups import find_groups
from pipeline.discover.neighbours import sample_by_key
from pipeline.records import GroupSummary
from pipeline.stages.inputs import Inputs
from pipeline.training.model import FitContext


def first_groups(inputs: Inputs, settings: BestSettings) -> list[GroupSummary]:
    """Group the unlabelled rows. Of very many, a sample is grouped, and the sizes are scaled up."""
    unlabelled = inputs.unlabelled()
    sample = unlabelled.take(sample_by_key(unlabelled.keys))
    context = FitContext(inputs.text.language, base=inputs.workspace.home, cache=inputs.cache)
    vectors = text_vectors(sample, settings, context)
    groups = find_groups(sample.texts, vectors, context.language, seed=settings.seed)
    return [GroupSummary(**group.summary(len(unlabelled) / len(sample))) for group in groups]
